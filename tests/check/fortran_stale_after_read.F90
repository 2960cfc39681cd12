! An input list changes an array after it was copied.
real :: weights(3), total
character(9) :: text = '1 2 3'
weights = 0
!$omp target data map(to: weights)
read (text, *) weights
#ifdef FIXED
!$omp target update to(weights)
#endif
!$omp target map(from: total)
total = weights(2) ! error: stale-on-device weights
!$omp end target
!$omp end target data
end
