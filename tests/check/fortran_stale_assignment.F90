! An assignment to an allocatable copies a component whose values are on the device.
type state
  real, allocatable :: pressure(:)
end type
type(state) :: now
real, allocatable :: saved(:)
allocate (now%pressure(10), source=0.0)
!$omp target data map(now%pressure)
!$omp target
now%pressure(4) = 7
!$omp end target
#ifdef FIXED
!$omp target update from(now%pressure)
#endif
saved = now%pressure ! error: stale-on-host now%pressure
!$omp end target data
end
