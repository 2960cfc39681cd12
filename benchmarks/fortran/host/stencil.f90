! Jacobi sweeps over a grid: statically scheduled loops on assumed-shape arrays, and a reduction.
program main
  implicit none
  real(8), allocatable :: even(:, :), odd(:, :)
  real(8) :: first, last
  integer :: n, step
  n = 600 + command_argument_count()
  allocate (even(n, n), source=1d0)
  even(:, 1) = 2
  odd = even
  first = sweep(even, odd)
  do step = 1, 400
    last = sweep(odd, even)
    last = sweep(even, odd)
  end do
  if (first /= 0.25d0 * (n - 2) .or. last <= 0 .or. last >= first / 10) error stop
contains
  real(8) function sweep(from, to) result(change)
    real(8), intent(in) :: from(:, :)
    real(8), intent(inout) :: to(:, :)
    integer :: i, j
    !$omp parallel do
    do j = 2, size(from, 2) - 1
      do i = 2, size(from, 1) - 1
        to(i, j) = 0.25d0 * (from(i - 1, j) + from(i + 1, j) + from(i, j - 1) + from(i, j + 1))
      end do
    end do
    change = 0
    !$omp parallel do reduction(+: change)
    do j = 1, size(from, 2)
      change = change + sum(abs(to(:, j) - from(:, j)))
    end do
  end function
end program
