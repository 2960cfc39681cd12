! What the Fortran ports of benchmarks/kernels share. Each has the sizes, the check and the output of its C version.

#ifdef SMALL
#define SIZE_FOR(tests, counts, times) (tests)
#else
#define SIZE_FOR(tests, counts, times) merge(times, counts, command_argument_count() > 0)
#endif

module bench
  use omp_lib, only: omp_get_wtime
  implicit none
  integer, private :: done = 0
  real(8), private :: start
contains
  ! Whether to run the kernel again. Prints the time of each run, and then the bytes that a run must move.
  logical function is_timing(bytes)
    real(8), intent(in) :: bytes
    character(12) :: argument
    integer :: runs
    if (done > 0) print '(a, f11.9)', 'wall ', omp_get_wtime() - start
    call get_command_argument(1, argument)
    read (argument, *) runs
    done = done + 1
    is_timing = done <= runs
    if (.not. is_timing) print '(a, i0)', 'bytes ', int(bytes, 8)
    start = omp_get_wtime()
  end function
end module
