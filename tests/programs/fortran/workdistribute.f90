! Flang makes a kernel of each statement, and keeps the extents in variables of its own between them.
! levels: -O2
! generic: no
program workdistribute
  implicit none
  real :: grid(5, 5), sums(5)
  grid = 2
  call add_up(grid, sums, 5)
  if (any(grid /= 24) .or. any(sums /= 20)) error stop 1
contains
  subroutine add_up(grid, sums, n)
    integer :: n
    real :: grid(n, n), sums(n), copy(n, n), least
    !$omp target teams workdistribute map(from: sums, least)
    copy = grid * 2
    sums = sum(copy, 1)
    least = minval(sums)
    grid = copy + least
    !$omp end target teams workdistribute
  end subroutine
end program
