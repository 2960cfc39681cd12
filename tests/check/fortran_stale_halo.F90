! A halo is filled on the host with array syntax, and only the other one is sent.
real, allocatable :: u(:, :)
real :: edge
allocate (u(0:5, 4), source=1.0)
u(1, :) = 5
!$omp target data map(to: u)
u(5, :) = u(1, :)
#ifdef FIXED
!$omp target update to(u(5:5, :))
#else
!$omp target update to(u(0:0, :))
#endif
!$omp target map(from: edge)
edge = u(5, 3) ! error: stale-on-device u
!$omp end target
!$omp end target data
end
