! A histogram of bytes.

#include "bench.h"

module kernels
  implicit none
contains
  subroutine hist(d, h)
    integer(1), intent(in) :: d(:)
    integer, intent(inout) :: h(-128:)
    integer :: i
    !$omp target teams distribute parallel do map(to: d) map(tofrom: h)
    do i = 1, size(d)
      !$omp atomic update
      h(d(i)) = h(d(i)) + 1
    end do
  end subroutine
end module

program main
  use bench
  use kernels
  implicit none
  integer(1), allocatable :: d(:)
  integer :: h(-128:127) = 0, expected(-128:127) = 0, n
  integer(8) :: i
  n = SIZE_FOR(40000, 2**23, 2**26)
  allocate (d(n))
  do i = 0, n - 1
    d(i + 1) = int(ibits(ibits(i * i, 0, 31) * 2654435761_8 + ishft(ibits(i * i, 31, 1), 31), 24, 8) - 128, 1)
    expected(d(i + 1)) = expected(d(i + 1)) + 1
  end do
  call hist(d, h)
  if (any(h /= expected)) error stop
  if (command_argument_count() == 0) stop
  !$omp target data map(to: d, h)
  do while (is_timing(1d0 * n))
    call hist(d, h)
  end do
  !$omp end target data
end program
