! A region cannot use a component that lies between those which are mapped.
! levels: -O2
! devices: sim
! generic: no
! status: 1
! output: 4
type pair
  integer :: first, second
end type
type holder
  type(pair) :: left, right
end type
type(holder) :: it
it = holder(pair(1, 2), pair(3, 4))
!$omp target enter data map(to: it%left%first, it%right)
!$omp target
print *, it%left%first + it%right%first
!$omp end target
!$omp target ! stderr: the region uses `it%left%second`, which was not mapped with the rest
it%right%first = it%left%second
!$omp end target
end
