! A sum that is mapped, and not reduced.
real(8) :: total
integer :: i
total = 0
#ifdef FIXED
!$omp target teams distribute parallel do reduction(+: total)
#else
!$omp target teams distribute parallel do map(total)
#endif
do i = 1, 100
  total = total + i ! error: data-race total
end do
print *, total
end
