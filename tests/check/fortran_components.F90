! Findings name the component or the `declare target` variable that lacks its copy.
module model
  type tile
    real :: dt
    real, allocatable :: u(:)
  end type
  type(tile) :: grid, tiles(2)
  real :: weights(0:3)
  real, allocatable :: density(:)
  !$omp declare target(weights, density)
contains
  real function first_density()
    first_density = density(1) ! error: stale-on-device density
  end function
end module

use model
real :: seen(4)
character(99) :: text
namelist /results/ seen
grid%dt = 1
allocate (tiles(1)%u(4), tiles(2)%u(4), source=0.0)
!$omp target enter data map(to: grid, tiles) map(alloc: seen)
grid%dt = 2
weights = 3
#ifdef FIXED
!$omp target update to(grid%dt, weights)
#endif
!$omp target
tiles(2)%u = grid%dt ! error: stale-on-device grid%dt
seen = weights(2) + 1 ! error: stale-on-device weights
!$omp end target
#ifdef FIXED
!$omp target update from(tiles(2)%u, seen)
#endif
print *, tiles(2)%u(3) ! error: stale-on-host tiles%u
write (text, nml=results) ! error: stale-on-host seen
density = [1, 2]
#ifdef FIXED
!$omp target enter data map(to: density)
#endif
!$omp target
seen(1) = first_density()
!$omp end target
end
