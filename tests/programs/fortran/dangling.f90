! A region may name a pointer component that leads nowhere, if it does not follow it.
! levels: -O2
! generic: no
! devices: sim
module holders
  implicit none
  type part
    real, allocatable :: u(:)
  end type
  type holder
    real, pointer :: numbers(:)
    type(part), pointer :: parts(:)
    logical :: is_on
    integer :: count
  end type
contains
  subroutine visit(it)
    type(holder) :: it
    !$omp target
    if (it%is_on) it%numbers(2) = it%parts(1)%u(1)
    it%count = it%count + 1
    !$omp end target
  end subroutine

  recursive subroutine point_at_stack(it)
    type(holder) :: it
    real, target :: numbers(5000)
    type(part), target :: parts(100)
    it%numbers => numbers
    it%parts => parts
  end subroutine
end module

use holders
implicit none
type(holder) :: it
real, pointer :: numbers(:)
integer :: digits
it = transfer(spread(77_1, 1, storage_size(it) / 8), it)
it%is_on = .false.
it%count = 0
call visit(it)
do digits = 1, 7, 3
  allocate(numbers(10**digits))
  it%numbers => numbers
  deallocate(numbers)
  call visit(it)
end do
call point_at_stack(it)
call visit(it)
allocate(it%numbers(2), source=1.)
allocate(it%parts(1), source=part([7]))
it%is_on = .true.
call visit(it)
if (it%count /= 6 .or. any(it%numbers /= [1, 7])) error stop 1
end
