! Flang crashes on a dummy procedure in a region, and says nothing of where.
subroutine apply(f, x)
  real, external :: f
  !$omp target data map(x)
  !$omp target update to(x)
  !$omp target ! error: Flang crashes on this construct
  x = f(x)
  !$omp end target
  !$omp target update from(x)
  !$omp end target data
end subroutine
