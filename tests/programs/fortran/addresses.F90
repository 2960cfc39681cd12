! Addresses and temporaries are right in each version of a kernel, whatever the bounds and the strides.
! levels: -O2
! generic: no
! ptx: mul.wide.s32
! ptx: $columns
! ptx: ld.global.nc.v4.b32
#include "check.inc"
module kernels
  use checks
  implicit none
  real, allocatable :: field(:, :, :), kept(:, :)
  real, pointer :: view(:) => null()
  !$omp declare target(field, kept, view)
contains
  subroutine smooth(u, v, low)
    integer, intent(in) :: low
    real, intent(in) :: u(low:, 0:, -1:)
    real, intent(inout) :: v(low:, 0:, -1:)
    integer :: i, j, k
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, ubound(u, 2) - 1
      do i = low + 1, ubound(u, 1) - 1
        do k = 0, ubound(u, 3) - 1
          v(i, j, k) = u(i - 1, j, k) + 2 * u(i, j + 1, k) + 3 * u(i, ubound(u, 2) - j, k - 1) + v(i, j, k - 1)
        end do
      end do
    end do
  end subroutine

  subroutine compare_smoothing(u, v)
    real :: u(:, :, :), v(:, :, :), right(size(u, 1), size(u, 2), size(u, 3))
    integer :: m, n, k
    m = size(u, 1); n = size(u, 2); right = v
    do k = 2, size(u, 3) - 1
      right(2:m - 1, 2:n - 1, k) = u(:m - 2, 2:n - 1, k) + 2 * u(2:m - 1, 3:, k) + 3 * u(2:m - 1, n - 1:2:-1, k - 1) &
        + right(2:m - 1, 2:n - 1, k - 1)
    end do
    call smooth(u, v, -3)
    CHECK(all(v == right))
  end subroutine

  ! The columns are aligned for some callers only.
  subroutine turn(a, b)
    real, intent(in) :: a(:, :)
    real, intent(inout) :: b(:, :)
    integer :: i, k
    !$omp target teams distribute parallel do
    do i = 1, size(a, 2)
      do k = 1, 4
        b(k, i) = a(5 - k, i)
      end do
    end do
    CHECK(all(b(1:4, :) == a(4:1:-1, :)))
  end subroutine

  ! Each assignment needs a temporary, which is too large for the arena at some lengths.
  subroutine shuffle(n)
    integer, intent(in) :: n
    real :: a(n, 40), right(n, 40), work(n)
    integer :: i, j, round
    a = reshape([(mod(i, 23), i = 1, 40 * n)], shape(a)); right = a
    do round = 1, 3
      right = right(n:1:-1, :) + 1
      right(:n / 2, :) = right(:n - 1:2, :)
    end do
    !$omp target teams distribute parallel do private(work)
    do j = 1, 40
      do round = 1, 3
        a(:, j) = a(n:1:-1, j) + 1
        work = a(:, j)
        work(:n / 2) = work(:n - 1:2)
        a(:, j) = work
      end do
    end do
    CHECK(all(a == right))
  end subroutine

  subroutine accumulate(n, a, b, pairs)
    integer, intent(in) :: n
    real, intent(in) :: a(n)
    real, intent(inout) :: b(n)
    character(4), intent(inout) :: pairs(2)
    integer :: k
    do k = 2, n
      b(k) = b(k - 1) + a(k)
    end do
    pairs = pairs(2:1:-1)
  end subroutine

  ! Rows are copied for their callee, and a few neighbours to a private array.
  subroutine pass_rows(n)
    integer, intent(in) :: n
    real :: a(33, n), b(33, n), near(3), sums(33)
    character(5) :: words(33, 2)
    integer :: i, k
    a = spread([(i, i = 1, 33)], 2, n); b = 0; words(:, 1) = 'xleft'; words(:, 2) = 'yrest'
    !$omp target teams distribute parallel do private(near)
    do i = 1, 33
      call accumulate(n, a(i, :), b(i, :), words(i, :)(2:5))
      near = b(i, 2:4)
      near(2:) = near(:2)
      sums(i) = sum(near)
    end do
    CHECK(all(b == a * spread([(k, k = 0, n - 1)], 1, 33)) .and. all(sums == 4 * a(:, 1)))
    CHECK(all(words(:, 1) == 'xrest') .and. all(words(:, 2) == 'yleft'))
  end subroutine

  ! A pointer in global memory leads to the local that is assigned.
  subroutine reverse_through_pointer
    real, target :: own(3)
    real :: seen(3)
    !$omp target private(own) map(from: seen)
    own = [1, 2, 3]
    view => own
    !$omp taskyield
    own = view(3:1:-1)
    seen = own
    nullify (view)
    !$omp end target
    CHECK(all(seen == [3, 2, 1]))
  end subroutine

  subroutine number_field
    integer :: i, j, k
    !$omp target teams distribute parallel do collapse(3)
    do k = lbound(field, 3), ubound(field, 3)
      do j = lbound(field, 2), ubound(field, 2)
        do i = lbound(field, 1), ubound(field, 1)
          field(i, j, k) = i + 10 * j + 100 * k
        end do
      end do
    end do
  end subroutine

  subroutine make_kept(n)
    integer, intent(in) :: n
    if (allocated(kept)) deallocate (kept)
    allocate (kept(n, -n:0), source=real(n))
  end subroutine
end module

use kernels
implicit none
real, allocatable :: u(:, :, :), v(:, :, :), a(:, :), b(:, :)
real :: corners(2)
integer :: i, j, k, n

u = reshape([(mod(7 * i, 31), i = 1, 9 * 8 * 7)], [9, 8, 7]); v = u + 1
call compare_smoothing(u, v)
call compare_smoothing(u(:, 8:1:-1, :), v(:, :, 7:1:-1))
call compare_smoothing(u(2:8, ::2, :), v(3:, 5:, :))
call compare_smoothing(u(::2, :, :), v(9:1:-2, :, :))

do n = 4, 8
  a = reshape([(i, i = 1, 50 * n)], [n, 50]); b = -a
  !$omp target data map(to: a) map(from: b)
  call turn_and_fetch(n - 3)
  !$omp end target data
  call turn(a, b)
end do

do n = 6, 606, 300
  call shuffle(n)
  call pass_rows(n)
end do
call reverse_through_pointer

! The runtime follows a descriptor that only the host changes, and not one that a kernel does.
do n = 2, 3
  allocate (field(-n:n, n:5, 0:n))
  !$omp target enter data map(alloc: field)
  call number_field
  !$omp target exit data map(from: field)
  CHECK(all(pack(field, .true.) == [(((i + 10 * j + 100 * k, i = -n, n), j = n, 5), k = 0, n)]))
  deallocate (field)
  !$omp target
  call make_kept(n)
  !$omp end target
  !$omp target teams distribute parallel do
  do i = 1, 2
    corners(i) = kept(i, -n) + size(kept)
  end do
  CHECK(all(corners == n + n * (n + 1)))
end do
call finish
contains
subroutine turn_and_fetch(first)
  integer, intent(in) :: first
  integer :: i, k
  !$omp target teams distribute parallel do
  do i = 1, 50
    do k = 0, 3
      b(first + k, i) = 2 * a(first + k, i)
    end do
  end do
  !$omp target update from(b(first:, 50))
  CHECK(all(b(first:, 50) == 2 * a(first:, 50)))
end subroutine
end
