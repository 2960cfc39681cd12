! Private copies of every kind of variable, parts of variables, and tasks inside a kernel.
! levels: -O2
#include "check.inc"
module cases
  use checks
  implicit none
  type deep
    integer :: k = 9
    real, allocatable :: w(:)
  end type
  type plain
    integer :: x = 8, y = 0
    real :: z(3) = 0
  end type
  real, allocatable :: scratch(:)
  !$omp declare target(scratch)
contains
  subroutine copies
    type(deep) :: a
    type(plain) :: b
    integer :: r(8), i, last
    integer, pointer :: p(:)
    integer, target :: whole(4)
    integer, allocatable :: h(:)
    character(4) :: text
    complex(8) :: z
    a = deep(1, [1.0, 2.0]); b%x = 1; text = 'abcd'; z = (1, 2); p => whole; h = [1, 2]
    !$omp target firstprivate(a, text) private(b) map(from: r)
    r(:4) = [int(a%w(2)) + a%k, b%x, ichar(text(2:2)), int(z%im)]
    a%w(2) = 0
    text = 'zzzz'
    !$omp end target
    CHECK(all(r(:4) == [3, 8, 98, 2]) .and. a%w(2) == 2 .and. text == 'abcd')
    !$omp target teams distribute parallel do firstprivate(a) private(h, p) map(whole) num_teams(2) thread_limit(4)
    do i = 1, 4
      h(1) = i
      p => whole(i:i)
      p(1) = a%w(2) + h(1) + size(h)
    end do
    CHECK(all(whole == [5, 6, 7, 8]))
    !$omp target parallel do lastprivate(last) map(last)
    do i = 1, 8
      last = 2 * i
    end do
    CHECK(last == 16)
  end subroutine

  subroutine sections(x, q, strided)
    integer :: x(0:), strided(:)
    integer, pointer :: q(:, :)
    !$omp target map(from: x(1:2), q(6:7, -1))
    x(1:2) = [11, 12]
    q(6:7, -1) = [1, 2]
    strided = 2 * strided
    !$omp end target
  end subroutine

  subroutine parts
    integer :: a(5)
    integer, target :: t(5:9, -2:0)
    integer, pointer :: q(:, :)
    type(plain), target :: many(4), one
    character(:), allocatable :: text
    integer, allocatable :: scalar
    a = 0; t = 0; q => t; many%y = 5
    call sections(a, q, many%y)
    CHECK(all(a == [0, 11, 12, 0, 0]) .and. t(7, -1) == 2 .and. sum(t) == 3)
    CHECK(all(many%x == 8) .and. all(many%y == 10))
    one%y = 2; text = 'abc'; scalar = 4
    !$omp target map(one%y, one%z(2:3), many(4)%y)
    one%z(3) = one%y
    many(4)%y = 3
    text(2:2) = 'X'
    scalar = scalar + len(text)
    !$omp end target
    CHECK(one%z(3) == 2 .and. many(4)%y == 3 .and. text == 'aXc' .and. scalar == 7)
  end subroutine

  subroutine inside
    integer :: i, total
    real :: x
    !$omp target
    allocate(scratch(5))
    scratch = 2
    !$omp end target
    !$omp target map(from: total)
    !$omp task shared(total)
    total = sum(scratch)
    !$omp end task
    !$omp taskwait
    !$omp taskloop reduction(+: total)
    do i = 1, 4
      total = total + i
    end do
    deallocate(scratch)
    !$omp end target
    x = 8
    !$omp target parallel do map(x)
    do i = 1, 3
      !$omp atomic
      x = x / 2
    end do
    CHECK(total == 20 .and. x == 1)
  end subroutine
end module

program sharing
  use cases
  call copies
  call parts
  call inside
  call finish
end program
