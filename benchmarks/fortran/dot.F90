! The dot product of two vectors.

#include "bench.h"

module kernels
  implicit none
contains
  real(8) function dot(x, y) result(s)
    real(8), intent(in) :: x(:), y(:)
    integer :: i
    s = 0
    !$omp target teams distribute parallel do reduction(+: s) map(to: x, y)
    do i = 1, size(x)
      s = s + x(i) * y(i)
    end do
  end function
end module

program main
  use bench
  use kernels
  implicit none
  real(8), allocatable :: x(:), y(:)
  real(8) :: s
  integer :: i, n
  n = SIZE_FOR(40000, 2**23, 2**26)
  x = [(i, i = 0, n - 1)]
  allocate (y(n), source=2d0)
  if (dot(x, y) /= n * (n - 1d0)) error stop
  if (command_argument_count() == 0) stop
  !$omp target data map(to: x, y)
  do while (is_timing(16d0 * n))
    s = dot(x, y)
  end do
  !$omp end target data
end program
