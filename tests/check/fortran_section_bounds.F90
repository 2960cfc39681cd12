! A section is `(first:last)`, not C's `[first:length]`.
real :: a(100)
integer :: i
#ifdef FIXED
!$omp target teams distribute parallel do map(from: a(11:30))
#else
!$omp target teams distribute parallel do map(from: a(11:20))
#endif
do i = 11, 30
  a(i) = i ! error: out-of-bounds a
end do
end
