! A subroutine in a `do concurrent` may be given a whole array, of which each iteration assigns its own part.
! files: parts/columns.f90
! flags: -fdo-concurrent-to-openmp=device
! generic: no
#include "check.inc"
program concurrent_calls
  use checks
  use columns
  implicit none
  real :: a(70, 3), work(70), works(70, 3), line(70)
  integer :: owners(70), i, j, found
  type(state) :: s

  a = reshape([(i, i = 1, 210)], shape(a))
  do concurrent (j = 1:3) local(work)
    call reverse(a(:, j), work, 70)
    call double(a, j)
    call reverse_any(a(:, j), works(:, j))
  end do
  CHECK(all(a == reshape([(2 * i, i = 1, 210)], shape(a))))

  s%u = a
  do concurrent (j = 1:3)
    call double_in(s, j)
  end do
  CHECK(all(s%u == 2 * a) .and. s%is_bad)

  line = 1; owners = [(mod(i, 4), i = 1, 70)]; found = 5
  do concurrent (j = 1:3)
    call double_owned(line, owners, j)
  end do
  CHECK(all(line == merge(1, 2, owners == 0)))

  ! Only one iteration meets each of these conditions.
  do concurrent (i = 1:70, j = 1:3)
    if (i == 1 .and. j == 2) found = found + 1
    if (i /= 70) cycle
    a(1, j) = a(1, j) - 1
  end do
  CHECK(found == 6 .and. all(a(1, :) == [1, 141, 281]))

  ! The program promises that here.
  do concurrent (j = 1:3) shared(line, found)
    if (a(1, j) > 200) line(1) = line(1) + j
    if (a(1, j) > 200) found = found + j
  end do
  CHECK(line(1) == 5 .and. found == 9)
  call finish
end program
