! A five-point stencil.

#include "bench.h"

module kernels
  implicit none
contains
  subroutine stencil(in, out)
    real, intent(in) :: in(:, :)
    real, intent(inout) :: out(:, :)
    integer :: i, j
    !$omp target teams distribute parallel do collapse(2) map(to: in) map(tofrom: out)
    do j = 2, size(in, 2) - 1
      do i = 2, size(in, 1) - 1
        out(i, j) = 0.2 * (in(i, j) + in(i - 1, j) + in(i + 1, j) + in(i, j - 1) + in(i, j + 1))
      end do
    end do
  end subroutine
end module

program main
  use bench
  use kernels
  implicit none
  real, allocatable :: a(:, :), b(:, :)
  integer :: i, j, n
  n = SIZE_FOR(100, 2048, 8192)
  allocate (a(n, n), b(n, n), source=0.0)
  forall (i = 1:n, j = 1:n) a(i, j) = i + j - 2
  call stencil(a, b)
  if (.not. all(abs(b(2:n - 1, 2:n - 1) - a(2:n - 1, 2:n - 1)) < 0.01)) error stop
  if (command_argument_count() == 0) stop
  !$omp target data map(to: a, b)
  do while (is_timing(8d0 * n * n))
    call stencil(a, b)
  end do
  !$omp end target data
end program
