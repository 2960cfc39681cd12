! The sums of the eight rows of a matrix, as an array reduction.

#include "bench.h"

module kernels
  implicit none
contains
  subroutine arrred(a, s)
    real, intent(in) :: a(:, :)
    real, intent(inout) :: s(8)
    integer :: i, k
    !$omp target teams distribute parallel do reduction(+: s) map(to: a) map(tofrom: s)
    do i = 1, size(a, 2)
      do k = 1, 8
        s(k) = s(k) + a(k, i)
      end do
    end do
  end subroutine
end module

program main
  use bench
  use kernels
  implicit none
  real, allocatable :: a(:, :)
  real :: s(8) = 0, row(8) = [0, 1, 2, 3, 4, 5, 6, 7]
  integer :: n
  n = SIZE_FOR(4096, 2**21, 2**23)
  a = spread(row, 2, n)
  call arrred(a, s)
  if (.not. all(abs(s - row * n) <= 1e-4 * row * n)) error stop
  if (command_argument_count() == 0) stop
  !$omp target data map(to: a, s)
  do while (is_timing(32d0 * n))
    call arrred(a, s)
  end do
  !$omp end target data
end program
