! y = a x + y.

#include "bench.h"

module kernels
  implicit none
contains
  subroutine saxpy(a, x, y)
    real, intent(in) :: a, x(:)
    real, intent(inout) :: y(:)
    integer :: i
    !$omp target teams distribute parallel do map(to: x) map(tofrom: y)
    do i = 1, size(y)
      y(i) = a * x(i) + y(i)
    end do
  end subroutine
end module

program main
  use bench
  use kernels
  implicit none
  real, allocatable :: x(:), y(:)
  integer :: i, n
  n = SIZE_FOR(40000, 2**23, 2**26)
  x = [(mod(i, 1000), i = 0, n - 1)]
  allocate (y(n), source=1.0)
  call saxpy(2.0, x, y)
  if (any(y /= 2 * x + 1)) error stop
  if (command_argument_count() == 0) stop
  !$omp target data map(to: x, y)
  do while (is_timing(12d0 * n))
    call saxpy(2.0, x, y)
  end do
  !$omp end target data
end program
