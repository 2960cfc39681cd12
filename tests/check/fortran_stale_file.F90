! A checkpoint of a section is written while the results are on the device.
real(8), allocatable :: u(:, :)
integer :: unit
allocate (u(4, 0:3), source=0d0)
open (newunit=unit, status='scratch', form='unformatted')
!$omp target data map(u)
!$omp target
u(3, 2) = 1
!$omp end target
#ifdef FIXED
!$omp target update from(u)
#endif
write (unit) u(3, :) ! error: stale-on-host u
!$omp end target data
end
