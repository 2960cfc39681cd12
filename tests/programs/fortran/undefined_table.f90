! A `declare target` array with no initial value takes the host's, until the device's is given one.
! devices: sim
! generic: no
module tables
  real :: weights(4), given(4) = 0, updated(4), written(4)
  !$omp declare target(weights, given, updated, written)
contains
  subroutine clear
    written = 0
  end subroutine
end module

use tables
real :: seen(4)
updated = 1
!$omp target update to(updated)
!$omp target
call clear
!$omp end target
weights = 5; given = 5; updated = 5; written = 5
!$omp target
seen = [weights(1), given(2), updated(3), written(4)]
!$omp end target
if (any(seen /= [5, 0, 1, 0])) error stop 1
end
