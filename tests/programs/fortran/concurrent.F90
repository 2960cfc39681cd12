! Every form of `do concurrent` is a kernel, and each iteration has its own values.
! flags: -fdo-concurrent-to-openmp=device
! levels: -O2
! generic: no
#include "check.inc"
module steps
  implicit none
contains
  pure subroutine number(a)
    integer, intent(out) :: a(0:)
    integer :: i
    do concurrent (i = 0:ubound(a, 1)); a(i) = i; end do
  end subroutine

  pure subroutine fill(work, value)
    integer, intent(out) :: work(3)
    integer, intent(in) :: value
    work = value
  end subroutine
end module

program concurrent
  use checks
  use steps
  implicit none
  type point
    integer :: x, y
  end type
  integer :: a(40, 2), work(3), passed(3), start(2), flags(3), i, j, k, own, total
  type(point) :: p
  character(2) :: text

  call number(a(:, 1))
  do concurrent (j = 2:2)
    call number(a(40:1:-1, j))
  end do
  CHECK(all(a(:, 1) + a(:, 2) == 39) .and. a(40, 1) == 39)

  ! On the host, these loops would not be seen by the device.
  a = 0
  !$omp target data map(a)
  rows: do concurrent (j = 1:2, &  ! a comment
                       i = 1:40, i /= j)
    select case (i)
    case (5:)
      cycle rows
    end select
    do k = 1, 9
      if (k > i) exit
      a(i, j) = a(i, j) + k
    end do
  end do rows
5 do 10 concurrent (integer(8) :: m = 1:4, n = 1:2)
    a(m, n) = 2 * a(m, n)
10 continue
  !$omp end target data
  CHECK(all(a(:5, 1) == [0, 6, 12, 20, 0]) .and. all(a(:2, 2) == [2, 0]))

  own = 7; start = 1; total = 0
  do concurrent (i = 1:40) default(none) local(own) local_init(start) shared(a) reduce(+: total)
    own = i
    start(2) = start(2) + own
    a(i, 1) = start(2)
    total = total + start(1)
  end do
  CHECK(all(a(:, 1) == [(i + 1, i = 1, 40)]) .and. own == 7 .and. all(start == 1) .and. total == 40)

  flags = 0
  do concurrent (i = 1:40)
    do k = 1, 3
      work(k) = i * k
    end do
    call fill(passed, i)
    p%x = i
    text = achar(i)
    if (i == 9) flags(2) = i
    a(i, 1) = sum(work) + passed(2) + p%x + ichar(text(1:1))
  end do
  CHECK(all(a(:, 1) == [(9 * i, i = 1, 40)]) .and. all(flags == [0, 9, 0]))

  !$omp target teams distribute parallel do reduction(+: total)
  do j = 1, 2
    do concurrent (i = 1:40)
      a(i, j) = j
    end do
    total = total + 1
  end do
  CHECK(sum(a) == 120 .and. total == 42)
  ! Flang reads a preprocessed copy of this file.
  CHECK(len('a\b;') == 4)
  call finish
end program
