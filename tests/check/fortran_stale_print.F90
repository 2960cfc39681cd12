! An output list reads a whole array that was never copied back.
integer :: squares(6), i
squares = 0
#ifdef FIXED
!$omp target teams distribute parallel do map(from: squares)
#else
!$omp target teams distribute parallel do map(to: squares)
#endif
do i = 1, 6
  squares(i) = i * i
end do
print *, squares ! error: stale-on-host squares
end
