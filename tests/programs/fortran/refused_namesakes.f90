! Flang would add the real numbers too.
module reductions
  !$omp declare reduction(best: integer: omp_out = omp_out + omp_in) initializer(omp_priv = 0)
  !$omp declare reduction(best: real: omp_out = max(omp_out, omp_in)) initializer(omp_priv = 0.) ! error: rename one
end module
