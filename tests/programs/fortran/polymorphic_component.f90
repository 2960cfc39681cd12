! A kernel can copy a component that the host has allocated, but must not guess the type of a polymorphic one.
! levels: -O2
! devices: sim
! not-cpu: the CPU device knows every type
! generic: no
! status: 1
! output: 7
type base
  integer :: n = 7
end type
type, extends(base) :: child
end type
type plain
  type(base), allocatable :: part
end type
type holder
  class(base), allocatable :: part
end type
type(plain) :: fixed
type(holder) :: varying
allocate(fixed%part)
allocate(child :: varying%part)
!$omp target
block
  type(plain), pointer :: copy
  allocate(copy, source=fixed)
  print *, copy%part%n
end block
!$omp end target
!$omp target
block
  type(holder), pointer :: copy
  allocate(copy, source=varying) ! stderr: a GPU cannot tell the dynamic type of an object that the host made
end block
!$omp end target
end
