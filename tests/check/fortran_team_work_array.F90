! An array that is private to a team is still shared by its threads.
real :: out(32, 2), work(4)
integer :: i, j
!$omp target teams distribute private(work) map(from: out)
do j = 1, 2
#ifdef FIXED
  !$omp parallel do private(work)
#else
  !$omp parallel do
#endif
  do i = 1, 32
    work = i + j; out(i, j) = sum(work) ! error: data-race work
  end do
end do
end
