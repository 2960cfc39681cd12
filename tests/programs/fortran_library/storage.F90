! Assignment, allocation, pointers and derived types in a kernel, against the host's.
! devices: sim
#include "parts/journal.inc"

module routines
  use journals
  implicit none
  type point
    real :: x = 1.5
    integer :: tags(2) = [7, 8]
  end type
  type cloud
    type(point) :: centre(2)
    real, allocatable :: weights(:)
    type(point), allocatable :: members(:)
    character(:), allocatable :: name
  end type
  type, extends(point) :: heavy_point
    real :: mass = 9
  end type
contains
  subroutine compute(book, n)
    type(journal) :: book
    integer :: n
    call assignments(book, n)
    call allocations(book, n)
    call pointers(book, n)
    call types(book, n)
  end subroutine

  subroutine double(x, n)
    integer :: n, x(n)
    x = 2 * x
  end subroutine

  function ramp(n)
    integer :: n, i, ramp(n)
    ramp = [(i * i, i = 1, n)]
  end function

  subroutine assignments(book, n)
    type(journal) :: book
    integer :: n, i, a(2 * n), b(n, n), order(n)
    a = ramp(2 * n)
    a(2:) = a(:2 * n - 1)
    a = a(2 * n:1:-1)
    KEEP(a)
    b = 3
    b(2, :) = a(::2)
    b(:, 2) = b(2, :)
    call double(b(3, :), n)
    KEEP(b)
    order = [3, 1, 2]
    a(order) = a(:n)
    where (a > 3) a = -a(2 * n:1:-1)
    KEEP(a)
    forall (i = 1:n) b(i, :i) = b(:i, n + 1 - i)
    KEEP(b)
    forall (i = 1:n, order(i) > 1) order(order(i)) = i
    KEEP(order)
    KEEP(([order, (ramp(i), i = 1, n), 5]))
  end subroutine

  subroutine allocations(book, n)
    type(journal) :: book
    integer :: n, status
    integer, allocatable :: a(:), b(:), c(:, :), scalar
    allocate (a(-1:n))
    a = 4
    b = a
    KEEP(lbound(b))
    b = [b, ramp(n)]
    KEEP(b)
    allocate (a(2), stat=status)
    KEEP_TEST(status /= 0)
    call move_alloc(b, a)
    KEEP_TEST(allocated(b))
    allocate (b, source=a(2::3))
    KEEP(b)
    allocate (c(0:1, n), source=6)
    KEEP(c)
    deallocate (b)
    deallocate (b, stat=status)
    KEEP_TEST(status /= 0)
    allocate (b, mold=a)
    scalar = size(b)
    KEEP(scalar)
  end subroutine

  subroutine pointers(book, n)
    type(journal) :: book
    integer :: n
    integer, target :: a(2 * n)
    integer, pointer :: p(:), q(:, :), own(:)
    a = ramp(2 * n)
    p(0:) => a(::2)
    q(1:2, 1:n) => a
    KEEP(q)
    KEEP_TEST(associated(p, a))
    KEEP_TEST(associated(p, a(1::2)))
    allocate (own(n))
    own = p
    p = a(2:n + 1)
    KEEP(own + p)
    deallocate (own)
    KEEP_TEST(associated(own))
  end subroutine

  subroutine types(book, n)
    type(journal) :: book
    integer :: n
    type(point) :: points(n)
    type(cloud) :: first, second
    class(point), allocatable :: any_point
    points(2)%x = 4
    KEEP(points%x + points%tags(2))
    first%weights = points%x
    allocate (first%members(n))
    first%name = 'cirrus'
    second = first
    first%weights = 0
    first%members(2)%x = 0
    first = cloud(points(:2), [1.], null(), 'no')
    KEEP(second%weights + second%members%x + second%centre(2)%tags(1))
    KEEP_TEXT(second%name // first%name)
    KEEP_TEST(allocated(first%members))
    allocate (heavy_point :: any_point)
    select type (any_point)
    class is (heavy_point)
      KEEP(any_point%mass + any_point%x)
    end select
    KEEP_TEST(same_type_as(any_point, points))
    KEEP_TEST(extends_type_of(any_point, points))
  end subroutine
end module

#include "parts/main.inc"
