! A directive lacks `private` for two scalars, and then a private array is one element short.
real :: sums(64), work(0:3, 2), slope, square
integer :: i, k, last
#ifdef FIXED
last = 2
!$omp target teams distribute parallel do private(slope, square)
#else
last = 3
!$omp target teams distribute parallel do
#endif
do i = 1, 64
  slope = 2 * i ! error: data-race slope
  square = i**2 ! error: data-race square
  sums(i) = slope ! error: data-race slope
  sums(i) = sums(i) + square ! error: data-race square
end do
!$omp target teams distribute parallel do private(work)
do i = 1, 64
  do k = 1, last
    work(1, k) = i ! error: out-of-bounds work
  end do
  sums(i) = work(1, 1)
end do
end
