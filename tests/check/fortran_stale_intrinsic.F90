! A convergence test on the host, of a residual that is on the device.
real :: residual(50)
integer :: i
residual = 1
!$omp target enter data map(to: residual)
!$omp target teams distribute parallel do
do i = 1, 50
  residual(i) = residual(i) / 8
end do
#ifdef FIXED
!$omp target update from(residual)
#endif
if (norm2(residual) > 1) print *, 'not yet' ! error: stale-on-host residual
!$omp target exit data map(release: residual)
end
