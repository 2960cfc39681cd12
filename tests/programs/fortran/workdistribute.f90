! All of a `workdistribute` runs on the device, though Flang makes kernels only of its loops over arrays.
! levels: -O2
! generic: no
program workdistribute
  implicit none
  real :: grid(5, 5), sums(5)
  real, allocatable :: line(:)
  integer :: ends(2)
  grid = 2
  call add_up(grid, sums, 5)
  if (any(grid /= 24) .or. any(sums /= 20)) error stop 1

  line = [1, 2, 3, 4]; ends = 1
  !$omp target map(ends)
  !$omp teams num_teams(3)
  !$omp workdistribute
  ends = ends + 2
  line(:maxval(ends)) = ends(1) * line(3:1:-1)
  !$omp end workdistribute
  !$omp end teams
  !$omp end target
  if (any(line /= [9, 6, 3, 4])) error stop 2
contains
  subroutine add_up(grid, sums, n)
    integer :: n
    real :: grid(n, n), sums(n), copy(n, n), least
    !$omp target teams workdistribute map(from: sums)
    copy = grid * 2
    sums = sum(copy, 1)
    !$omp end target teams workdistribute
    !$omp target teams workdistribute map(from: least)
    sums = sums + 1
    least = minval(sums)
    sums = sums - 1
    grid = copy + least - 1
    !$omp end target teams workdistribute
  end subroutine
end program
