! An array in the gaps of another would never be copied. The host's output must outlive the failure.
! levels: -O2
! devices: sim
! generic: no
! status: 1
! output: before the failure
program gaps
  real :: a(3, 5)
  a = 1
  print *, 'before the failure'
  call add(a(::2, :), a(2, :))
contains
  subroutine add(x, y)
    real :: x(:, :), y(:)
    !$omp target data map(x)
    !$omp target ! stderr: `y` lies between the elements of `x`
    y(2) = x(1, 2)
    !$omp end target
    !$omp end target data
  end subroutine
end program
