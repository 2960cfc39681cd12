! Diffusion in the columns of an atmosphere: a private work array, array syntax, and a call for each column.
program main
  implicit none
  integer, parameter :: levels = 64, columns = 2000
  real(8) :: heat(levels, columns), flux(0:levels)
  integer :: step, column
  heat = 0
  heat(1, :) = levels
  do step = 1, 4000
    !$omp parallel do private(flux)
    do column = 1, columns
      call find_fluxes(heat(:, column), flux)
      heat(:, column) = heat(:, column) + flux(:levels - 1) - flux(1:)
    end do
  end do
  if (any(abs(sum(heat, 1) - levels) > 1d-9) .or. maxval(heat) > 1.5d0) error stop
contains
  subroutine find_fluxes(column, flux)
    real(8), intent(in) :: column(:)
    real(8), intent(out) :: flux(0:)
    integer :: n
    n = size(column)
    flux(0) = 0
    flux(n) = 0
    flux(1:n - 1) = 0.4d0 * (column(:n - 1) - column(2:))
  end subroutine
end program
