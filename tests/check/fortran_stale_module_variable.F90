! A module's variable is on the device from the start, so a later value must be sent.
module constants
  real :: gravity = 0
  !$omp declare target(gravity)
contains
  real function weight(mass)
    !$omp declare target
    real, intent(in) :: mass
    weight = mass * gravity ! error: stale-on-device gravity
  end function
end module

use constants
real :: force
gravity = 9.81
#ifdef FIXED
!$omp target update to(gravity)
#endif
!$omp target map(from: force)
force = weight(2.0)
!$omp end target
end
