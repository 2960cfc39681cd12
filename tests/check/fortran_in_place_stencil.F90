! A sweep that reads its neighbours from the array that it writes.
module grids
  type mesh
    real, allocatable :: u(:, :), next(:, :)
  end type
end module

use grids
type(mesh) :: grid
integer :: i, j
allocate (grid%u(0:9, -1:8), grid%next(0:9, -1:8))
call random_number(grid%u)
grid%next = grid%u
!$omp target teams distribute parallel do collapse(2) map(grid%u, grid%next)
do j = 0, 7
  do i = 1, 8
#ifdef FIXED
    grid%next(i, j) = (grid%u(i - 1, j) + grid%u(i + 1, j)) / 2
#else
    grid%u(i, j) = (grid%u(i - 1, j) + grid%u(i + 1, j)) / 2 ! error: data-race grid%u
#endif
  end do
end do
end
