! Private copies and reductions of what is absent, has gaps or has a type's description.
! levels: -O2
! generic: no
#include "check.inc"
module copying
  use checks
  implicit none
  type field
    integer, allocatable :: u(:)
  end type
  type shape
  contains
    procedure, nopass :: sides => none
    procedure, nopass :: tally
  end type
  type, extends(shape) :: square
  contains
    procedure, nopass :: sides => four
  end type
contains
  integer function none()
    none = 0
  end function

  integer function four()
    four = 4
  end function

  integer function sides_of(any)
    class(shape) :: any
    sides_of = any%sides()
  end function

  subroutine add(to, assumed, explicit, text, deep)
    integer :: to(2), i
    integer, optional :: assumed(:), explicit(2)
    character(*), optional :: text
    type(field), optional :: deep
    !$omp parallel do firstprivate(assumed, explicit, text, deep)
    do i = 1, 2
      if (present(assumed)) to(i) = to(i) + assumed(i)
      if (present(explicit)) to(i) = to(i) + explicit(i)
      if (present(text)) to(i) = to(i) + index(text, 'b')
      if (present(deep)) to(i) = to(i) + deep%u(i)
    end do
    !$omp target teams distribute parallel do firstprivate(assumed, explicit)
    do i = 1, 2
      if (present(assumed)) to(i) = to(i) + assumed(i)
      if (present(explicit)) to(i) = to(i) + explicit(i)
    end do
  end subroutine

  subroutine tally(bins, total)
    integer, optional :: bins(:), total
    integer :: i
    !$omp target teams distribute parallel do reduction(+: bins, total)
    do i = 1, 9
      if (present(bins)) bins(mod(i, 2) + 1) = bins(mod(i, 2) + 1) + i
      if (present(total)) total = total + i
    end do
  end subroutine
end module

program copies
  use copying
  use ieee_arithmetic
  implicit none
  integer :: sums(2), bins(3), total, i
  real :: highest, lowest
  type(field), allocatable :: fields(:)
  class(shape), allocatable :: any

  sums = 1
  call add(sums)
  CHECK(all(sums == 1))
  call add(sums, [1, 2], [10, 20], 'ab', field([100, 200]))
  CHECK(all(sums == [125, 247]))

  bins = 1
  total = 1
  allocate(square :: any)
  call any%tally()
  call tally(bins(3:1:-2), total)
  CHECK(all(bins == [26, 1, 21]) .and. total == 46)

  lowest = ieee_value(lowest, ieee_negative_inf)
  highest = lowest
  !$omp target teams distribute parallel do reduction(max: highest)
  do i = 1, 9
    highest = max(highest, i * lowest)
  end do
  CHECK(highest == lowest)

  fields = [field([5])]
  !$omp target firstprivate(fields) map(from: sums)
  sums(1) = fields(1)%u(1)
  sums(2) = sides_of(any)
  !$omp end target
  CHECK(all(sums == [5, 4]))
  call finish
end program
