! Heat spreads through a square plate whose top edge is held hot.
!
!   warpline run examples/heat.f90                 on a GPU, or on the host without one
!   warpline run --device sim examples/heat.f90    on the simulated GPU

program heat
  use omp_lib
  implicit none
  integer, parameter :: side = 48, steps = 200
  character(*), parameter :: shades = ' .:-=+*#%@'
  real(8), allocatable :: plate(:, :), spare(:, :)
  real(8) :: change
  integer :: done, i, j, shade(side)
  logical :: on_host

  allocate (plate(side, side), source=0d0)
  plate(:, 1) = 100
  spare = plate

  !$omp target map(from: on_host)
  on_host = omp_is_initial_device()
  !$omp end target

  ! Both grids stay on the device for all the steps.
  !$omp target data map(tofrom: plate) map(to: spare)
  do done = 2, steps, 2
    change = step(plate, spare)
    change = step(spare, plate)
  end do
  !$omp end target data

  do j = 1, side / 2, 2
    shade = 1 + int(plate(:, j) * 0.099d0)
    print '(*(a))', (shades(shade(i):shade(i)), i = 1, side)
  end do
  print '(i0, 3a, f6.4, a)', steps, ' steps on the ', trim(merge('host  ', 'device', on_host)), &
    '; the last changed a cell by at most ', change, ' degrees'
  if (abs(change - 0.1165d0) > 1d-4) error stop

contains

  ! One Jacobi step. Gives the largest change of any cell.
  real(8) function step(now, next) result(change)
    real(8), intent(in) :: now(:, :)
    real(8), intent(inout) :: next(:, :)
    integer :: i, j
    change = 0
    !$omp target teams distribute parallel do collapse(2) reduction(max: change)
    do j = 2, size(now, 2) - 1
      do i = 2, size(now, 1) - 1
        next(i, j) = (now(i, j - 1) + now(i, j + 1) + now(i - 1, j) + now(i + 1, j)) / 4
        change = max(change, abs(next(i, j) - now(i, j)))
      end do
    end do
  end function
end program
