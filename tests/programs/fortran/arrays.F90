! Every kind of array reaches a kernel: with any bounds, with gaps, absent, or unallocated.
! flags: -g
! generic: no
#include "check.inc"
module kernels
  use checks
  implicit none
contains
  subroutine axpy(a, x, y, total)
    real, intent(in) :: a, x(:)
    real, intent(inout) :: y(:), total
    integer :: i
    real :: t
    !$omp target teams distribute parallel do map(to: x) map(tofrom: y) private(t) reduction(+: total)
    do i = 1, size(x)
      t = a * x(i)
      y(i) = y(i) + t
      total = total + t
    end do
  end subroutine

  subroutine number(u)
    integer, intent(out) :: u(0:, -1:)
    integer :: i, j
    !$omp target teams distribute parallel do collapse(2) map(from: u)
    do j = lbound(u, 2), ubound(u, 2)
      do i = 0, ubound(u, 1)
        u(i, j) = 100 * j + i
      end do
    end do
  end subroutine

  subroutine scale(y, by, offsets, extra, flag)
    real :: y(:)
    real, optional :: by, offsets(:), extra(3)
    logical, optional :: flag
    integer :: i
    !$omp target teams loop map(to: offsets)
    do i = 1, size(y)
      if (present(by)) y(i) = y(i) * by
      if (present(offsets)) y(i) = y(i) + offsets(i)
      if (present(extra)) y(i) = y(i) + extra(2)
      if (present(flag)) y(i) = -y(i)
    end do
  end subroutine

  subroutine older(n, m, e, q)
    integer :: n, m, e(n, 2:m), q(n, *)
    !$omp target data map(e(:, 3:4), q(:, 2))
    !$omp target
    e(:, 3) = q(:, 2)
    e(2, 4) = -1
    q(1, 2) = -2
    !$omp end target
    !$omp end target data
  end subroutine

  subroutine shout(text, words, fixed)
    character(*) :: text, words(:)
    character(3) :: fixed(2, 3)
    !$omp target map(fixed(2, 2:3))
    text(1:1) = 'H'
    words(2)(2:2) = text(len(text):)
    fixed(2, 3) = fixed(2, 2)
    !$omp end target
  end subroutine
end module

program arrays
  use kernels
  use iso_c_binding
  use omp_lib
  implicit none
  integer, parameter :: n = 300
  real :: x(n), y(n), total
  integer :: grid(6, 5), other(6, 5), i, seen(3)
  integer, allocatable, target :: heap(:, :), nothing(:)
  integer, pointer :: view(:), one
  character(5) :: text, words(2)
  character(3) :: fixed(2, 3)
  type(c_ptr) :: address

  x = [(i, i = 1, n)]
  y = 1
  total = 0
  call axpy(2.0, x, y, total)
  CHECK(all(y == 1 + 2 * x) .and. total == n * (n + 1))
  y = 0
  call axpy(1.0, x(n:1:-3), y(2::3), total)
  CHECK(all(y(2::3) == x(n:1:-3)) .and. all(y(1::3) == 0) .and. all(y(3::3) == 0))
  call axpy(1.0, x(1:0), y(1:0), total)

  ! `from` must leave the gaps alone.
  grid = 7
  call number(grid(2:4, 2:5:2))
  CHECK(all(grid(2:4, 2) == [-100, -99, -98]) .and. all(grid(2:4, 4) == [0, 1, 2]))
  CHECK(count(grid == 7) == 24)

  ! A section of what is present is not copied.
  grid = 7
  !$omp target enter data map(to: grid)
  call number(grid(1:5:2, :))
  CHECK(all(grid == 7) .eqv. omp_get_num_devices() > 0)
  !$omp target update from(grid(3:5, 2:3))
  CHECK(all(grid(3:5, 3) == [101, 7, 102]))
  CHECK(grid(1, 3) == 7 .and. grid(3, 4) == 7 .eqv. omp_get_num_devices() > 0)
  !$omp target exit data map(from: grid)
  CHECK(grid(1, 5) == 300 .and. grid(2, 5) == 7)

  y = 1
  call scale(y(:4))
  call scale(y(:4), by=3.0, extra=x(:3))
  call scale(y(:4), offsets=x(2::2), flag=.true.)
  CHECK(all(y(:5) == [-7, -9, -11, -13, 1]))

  grid = 0
  other = reshape([(i, i = 1, 30)], [6, 5])
  call older(6, 6, grid, other)
  CHECK(all(grid(:, 2) == [7, 8, 9, 10, 11, 12]) .and. grid(2, 3) == -1 .and. other(1, 2) == -2)

  allocate(heap(-2:3, 10:12), source=1)
  view(5:) => heap(0, :)
  one => heap(3, 12)
  !$omp target data map(heap)
  !$omp target map(from: seen)
  view(6) = 50
  one = size(view) + 2
  seen = [lbound(heap, 2), ubound(view, 1), merge(1, 0, allocated(nothing))]
  !$omp end target
  !$omp target map(heap(:, 10))
  heap(:, 10) = 4
  !$omp end target
  !$omp target data use_device_addr(heap)
  address = c_loc(heap)
  !$omp target has_device_addr(heap)
  heap(1, 11) = 60
  !$omp end target
  !$omp end target data
  CHECK(c_associated(address, c_loc(heap)) .eqv. omp_get_num_devices() == 0)
  !$omp target is_device_ptr(address)
  block
    integer, pointer :: flat(:)
    call c_f_pointer(address, flat, [18])
    flat(13) = 70
  end block
  !$omp end target
  !$omp end target data
  CHECK(all(seen == [10, 7, 0]) .and. all(heap(:, 10) == 4))
  CHECK(heap(0, 11) == 50 .and. heap(1, 11) == 60 .and. heap(-2, 12) == 70 .and. heap(3, 12) == 5)

  ! The region changes the descriptor, and restores it.
  !$omp target
  heap = heap + 1
  !$omp end target
  CHECK(heap(0, 11) == 51)

  text = 'hell!'
  words = ['abcde', 'fghij']
  fixed = 'xxx'
  fixed(2, 2) = 'yes'
  !$omp target
  text(5:5) = 'o'
  !$omp end target
  call shout(text, words, fixed)
  CHECK(text == 'Hello' .and. words(2) == 'fohij' .and. fixed(2, 3) == 'yes' .and. fixed(1, 3) == 'xxx')
  call finish
end program
