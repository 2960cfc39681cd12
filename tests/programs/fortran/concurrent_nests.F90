! A `do concurrent` reduces what it accumulates into, and one inside another gets threads where that is right.
! flags: -fdo-concurrent-to-openmp=device
! levels: -O2
! generic: no
! ptx: $lanes
#include "check.inc"
program concurrent_nests
  use checks
  implicit none
  integer, parameter :: n = 40, m = 3
  integer :: a(n, m), b(n, m), rows(m), totals(2), scratch(m), i, j, k, t, total, top, least, none
  real :: part
  logical :: is_found
  character(2) :: text

  do concurrent (j = 1:m)
    do concurrent (i = 1:size(a, 1))
      t = i + 100 * j
      a(i, j) = t
    end do
  end do
  CHECK(all(a == reshape([((i + 100 * j, i = 1, n), j = 1, m)], [n, m])))

  total = 5; top = 0; least = 999; is_found = .false.; totals = 1
  do concurrent (j = 1:m)
    do concurrent (i = 1:n)
      if (i > 1) total = a(i, j) + total - 1
      top = max(top, a(i, j)); is_found = is_found .or. a(i, j) == 207
      if (a(i, j) < least) least = a(i, j)
      totals = totals + [1, j]
    end do
  end do
  CHECK(total == 5 + sum(a(2:, :) - 1) .and. top == 340 .and. least == 101 .and. is_found)
  CHECK(all(totals == [121, 241]))

  ! The inner counters are not the variables of the same names.
  total = 0; i = 7
  do concurrent (j = 1:m)
    part = 0
    do concurrent (k = 1:n) reduce(+: part) local(text)
      text = 'a' // achar(k)
      part = part + ichar(text(2:2)) * j
    end do
    do concurrent (i = j:n) reduce(+: total)
      total = total + 1
    end do
    rows(j) = nint(part) + i
  end do
  CHECK(all(rows == [827, 1647, 2467]) .and. total == 117 .and. i == 7)

  ! Iterations that take turns with an element stay on one thread, as does a bound that may fail.
  none = 0
  do concurrent (j = 1:m)
    do concurrent (i = 1:n)
      scratch(j) = 2 * a(i, j)
      b(i, j) = scratch(j)
    end do
  end do
  do concurrent (j = 1:none)
    do concurrent (i = 1:n / none)
      b(i, j) = 0
    end do
  end do
  CHECK(all(b == 2 * a))

  !$omp target teams distribute private(i, t) reduction(+: total)
  do j = 1, m
    do concurrent (t = 1:2)
      do concurrent (i = t:n:2, i /= 3)
        b(i, j) = 0
        do k = 1, t
          b(i, j) = b(i, j) + k
        end do
        total = total + 1
      end do
    end do
  end do
  CHECK(all(b(:4, 2) == [1, 3, 406, 3]) .and. total == 234)

  ! A counter's name may belong to what cannot be assigned.
  do i = 1, 2
    do concurrent (i = 1:m)
      rows(i) = i
    end do
    call fill(b, i)
  end do
  CHECK(all(rows == [1, 2, 3]) .and. b(n, 2) == n + 2 .and. i == 3)
  call finish
contains
  subroutine fill(b, i)
    integer, intent(out) :: b(:, :)
    integer, intent(in) :: i
    do concurrent (j = 1:m)
      b(1, j) = 0
      do concurrent (i = 2:n)
        b(i, j) = i + j
      end do
    end do
  end subroutine
end program
