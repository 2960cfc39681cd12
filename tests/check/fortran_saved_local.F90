! An initial value makes a local `save`, so all threads share it.
module smoothing
contains
  subroutine smooth(x)
    !$omp declare target
    real :: x
#ifdef FIXED
    real :: half
#else
    real :: half = 0
    !$omp declare target(half)
#endif
    half = x / 2; x = half + 1 ! error: data-race half
  end subroutine
end module

use smoothing
real :: a(64)
integer :: i
a = [(i, i = 1, 64)]
!$omp target teams distribute parallel do
do i = 1, 64
  call smooth(a(i))
end do
end
