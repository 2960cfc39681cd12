! The kernel writes the interior, and `from` overwrites the host's boundary.
real :: t(0:9)
integer :: i
t = 300
#ifdef FIXED
!$omp target teams distribute parallel do map(tofrom: t)
#else
!$omp target teams distribute parallel do map(from: t)
#endif
do i = 1, 8
  t(i) = i
end do
print *, t(9) ! error: unwritten-read t
end
