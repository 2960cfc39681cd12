! A work array that lacks `private` is one array for all threads.
real :: field(8, 64), work(0:7)
integer :: j
field = 1
#ifdef FIXED
!$omp target teams distribute parallel do private(work)
#else
!$omp target teams distribute parallel do
#endif
do j = 1, 64
  work = j * field(:, j); field(:, j) = work(7:0:-1) ! error: data-race work
end do
if (field(1, 1) < 1) error stop
end
