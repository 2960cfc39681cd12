! The transpose of a dense matrix times a vector, with a team for each column.

#include "bench.h"

module kernels
  implicit none
contains
  subroutine matvec(a, x, y)
    real(8), intent(in) :: a(:, :), x(:)
    real(8), intent(inout) :: y(:)
    real(8) :: s
    integer :: i, j
    !$omp target teams distribute private(s) map(to: a, x) map(tofrom: y)
    do j = 1, size(a, 2)
      s = 0
      !$omp parallel do reduction(+: s)
      do i = 1, size(a, 1)
        s = s + a(i, j) * x(i)
      end do
      y(j) = 0.5d0 * y(j) + s
    end do
  end subroutine
end module

program main
  use bench
  use kernels
  implicit none
  real(8), allocatable :: a(:, :), x(:), y(:)
  integer :: j, m, n
  m = SIZE_FOR(9, 1024, 16384)
  n = 4096
  allocate (a(n, m))
  allocate (x(n), source=1d0)
  allocate (y(m), source=2d0)
  forall (j = 1:m) a(:, j) = j - 1
  call matvec(a, x, y)
  if (any(y /= [(1 + j * n, j = 0, m - 1)])) error stop
  if (command_argument_count() == 0) stop
  !$omp target data map(to: a, x, y)
  do while (is_timing(8d0 * m * n))
    call matvec(a, x, y)
  end do
  !$omp end target data
end program
