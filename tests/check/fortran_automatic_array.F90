! An automatic array has one element too few for the interfaces between the layers.
module columns
contains
  real function top(layers)
    integer, intent(in) :: layers
    integer :: k
#ifdef FIXED
    real :: faces(layers + 1)
#else
    real :: faces(layers)
#endif
    do k = 1, layers + 1
      faces(k) = k ! error: out-of-bounds faces
    end do
    top = faces(layers)
  end function
end module

use columns
real :: height
integer :: n
n = 5 + command_argument_count()
!$omp target map(from: height)
height = top(n)
!$omp end target
end
