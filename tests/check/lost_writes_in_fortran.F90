! Writes to firstprivate scalars: of tasks, of dummy arguments, and under a clause.
#ifdef FIXED
#define SHARED(x) shared(x)
#define FIRST(x) reduction(+: x)
#else
#define SHARED(x)
#define FIRST(x) firstprivate(x)
#endif
module series
contains
  recursive subroutine fibonacci(n, result)
    integer :: n, result, x, y
    result = n
    if (n < 2) return
    x = 0
    !$omp task SHARED(x)
    call fibonacci(n - 1, x) ! error: lost-write x
    !$omp end task
    !$omp task shared(y)
    call fibonacci(n - 2, y)
    !$omp end task
    !$omp taskwait
    result = x + y
  end subroutine

  subroutine answer(value)
    real :: value
    !$omp task SHARED(value)
    value = 42 ! error: lost-write value
    !$omp end task
    !$omp taskwait
  end subroutine
end module

program main
  use series
  integer :: i, n, fifth, total, threads, left, out(8)
  real :: value
  n = 5; total = 0; threads = 0; value = 0; left = 8
  call fibonacci(n, fifth)
  call answer(value)
  !$omp target teams distribute parallel do FIRST(total)
  do i = 1, 40
    total = total + i ! note: private-write total
  end do
  !$omp parallel num_threads(2) FIRST(threads)
  threads = threads + 1 ! note: private-write threads
  !$omp end parallel
  !$omp target firstprivate(left) map(from: out)
  do while (left > 0)
    out(left) = left
    left = left - 1
  end do
  !$omp end target
  if (fifth /= 5 .or. value /= 42 .or. total /= 820 .or. threads /= 2 .or. out(left) /= 8) stop 1
end program
