! flags: -ffp-contract=off
! levels: -O2
! no-ptx: fma.rn
program unfused
  real :: x(2)
  x = [1 + epsilon(x), -(1 + 2 * epsilon(x))]
  !$omp target
  x(1) = x(1) * x(1) + x(2)
  !$omp end target
  if (x(1) /= 0) error stop 1
end program
