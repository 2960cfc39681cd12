! A scalar with no clause is `firstprivate`, so the flag never comes back.
logical :: converged
converged = .false.
#ifdef FIXED
!$omp target map(converged)
#else
!$omp target
#endif
converged = .true.
!$omp end target
if (.not. converged) print *, 'not yet' ! error: stale-on-host converged
end
