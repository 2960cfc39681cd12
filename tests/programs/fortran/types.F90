! Derived types with allocatable components, mappers, module variables and common blocks.
! generic: no
#include "check.inc"
module model
  implicit none
  type field
    real, allocatable :: w(:)
    integer :: tag = 0
  end type
  type grid_t
    integer :: n = 0
    real(8), allocatable :: u(:, :), unused(:)
    type(field) :: pair(2)
    type(field), allocatable :: many(:)
    real, pointer :: p(:) => null()
  contains
    procedure :: fill
  end type
  type, extends(grid_t) :: fine_grid
    integer, allocatable :: level
  end type
  type shape
    integer :: side = 2
  contains
    procedure :: area
  end type
  type, extends(shape) :: half
  contains
    procedure :: area => half_area
  end type
  type node
    integer :: value
    type(node), allocatable :: next
  end type
  type span
    integer :: n
    integer, pointer :: data(:)
  end type
  !$omp declare mapper(span :: s) map(s, s%data(1:s%n))
  !$omp declare mapper(only_in: span :: s) map(to: s%n, s%data)

  real, allocatable :: table(:)
  integer :: factor = 2, linked(3)
  !$omp declare target(table, factor)
  !$omp declare target link(linked)
contains
  subroutine fill(self, value)
    class(grid_t) :: self
    real(8) :: value
    integer :: i, j
    !$omp target teams distribute parallel do collapse(2)
    do j = lbound(self%u, 2), ubound(self%u, 2)
      do i = 1, self%n
        self%u(i, j) = value
      end do
    end do
  end subroutine

  integer function area(self)
    class(shape), intent(in) :: self
    area = self%side**2
  end function

  integer function half_area(self)
    class(half), intent(in) :: self
    half_area = self%side**2 / 2
  end function

  integer function measure(object)
    class(shape) :: object
    !$omp target map(from: measure)
    measure = object%area()
    select type (object)
    type is (half)
      measure = -measure
    end select
    !$omp end target
  end function

  integer function is_half(object)
    class(shape) :: object
    !$omp target map(from: is_half)
    is_half = 0
    select type (object)
    type is (half)
      is_half = 1
    end select
    !$omp end target
  end function

  integer function is_some_half(object)
    class(shape) :: object
    type(half) :: own
    !$omp target map(from: is_some_half) private(own)
    is_some_half = count([same_type_as(object, own), extends_type_of(own, object)])
    select type (object)
    class is (half)
      is_some_half = is_some_half + 10
    end select
    !$omp end target
  end function

  subroutine refine(any)
    class(grid_t) :: any
    !$omp target
    select type (any)
    type is (fine_grid)
      any%level = any%level + size(any%u)
    end select
    !$omp end target
  end subroutine

  subroutine enter(array)
    real(8), allocatable :: array(:, :)
    !$omp target enter data map(to: array)
  end subroutine

  real function look_up(i)
    !$omp declare target
    integer, intent(in) :: i
    integer :: saved = 0
    look_up = table(i) * factor + linked(2) + saved
  end function

  integer function corner(grid)
    !$omp declare target
    type(grid_t), intent(in) :: grid
    corner = int(grid%u(1, lbound(grid%u, 2))) + size(grid%u)
  end function
end module

program types
  use checks
  use model
  use omp_lib
  implicit none
  character(8) :: device
  type(grid_t) :: grid, empty
  type(fine_grid) :: fine
  type(node) :: list
  type(span) :: spans(2)
  real, target :: storage(4)
  integer, target :: numbers(6)
  integer :: i, found, first, second(3)
  real :: results(3)
  logical :: is_apart
  common /shared/ first, second

  is_apart = omp_get_num_devices() > 0
  grid%n = 3
  allocate(grid%u(3, 0:1), source=1d0)
  allocate(grid%many(2))
  grid%pair(2)%w = [1, 2]
  grid%many(2)%w = [3, 4, 5]
  !$omp target
  grid%u(2, 0) = grid%pair(2)%w(2) + grid%many(2)%w(3) + grid%n
  grid%many(2)%w(1) = -1
  grid%many(1)%tag = 9
  !$omp end target
  CHECK(grid%u(2, 0) == 10 .and. grid%many(2)%w(1) == -1 .and. grid%many(1)%tag == 9)

  !$omp target enter data map(to: grid)
  call grid%fill(5d0)
  CHECK(grid%u(1, 0) == 1 .eqv. is_apart)
  !$omp target update from(grid%u)
  CHECK(all(grid%u == 5))

  ! A component gets new bounds while its structure stays.
  !$omp target exit data map(delete: grid%u)
  deallocate(grid%u)
  allocate(grid%u(3, 4:7), source=2d0)
  call enter(grid%u)
  !$omp target map(from: found)
  found = corner(grid)
  grid%n = 2
  !$omp end target
  CHECK(found == 14)
  !$omp target exit data map(from: grid)
  CHECK(grid%n == 2 .and. lbound(grid%u, 2) == 4)

  storage = 1
  grid%p => storage(2:)
  !$omp target map(grid%p, grid%many(2)%w(2:3)) map(to: grid%n)
  grid%p(3) = grid%n
  grid%many(2)%w(3) = 8
  !$omp end target
  CHECK(all(storage == [1, 1, 1, 2]) .and. all(grid%many(2)%w == [-1, 4, 8]))

    ! A pointer that the region names is followed, though no clause says so.
  !$omp target
  grid%p(1) = 7
  !$omp end target
  CHECK(storage(2) == 7)

  ! What comes back must not replace a descriptor.
  !$omp target enter data map(alloc: empty)
  allocate(empty%unused(5))
  !$omp target exit data map(from: empty)
  CHECK(size(empty%unused) == 5 .and. .not. allocated(empty%u))

  fine%n = 1
  fine%level = 3
  allocate(fine%u(1, 1))
  call fine%fill(4d0)
  !$omp target map(fine)
  fine%level = fine%level + int(fine%u(1, 1))
  !$omp end target
  call refine(fine)
  CHECK(fine%level == 8)

  CHECK(measure(shape(4)) == 16 .and. measure(half(4)) == -8)
  CHECK(is_half(shape(4)) == 0 .and. is_half(half(4)) == 1)
  ! On a GPU, this ends the kernel.
  call get_environment_variable('WARPLINE_DEVICE', device)
  if (device == 'cpu') CHECK(is_some_half(shape(4)) == 1 .and. is_some_half(half(4)) == 12)

  allocate(list%next)
  allocate(list%next%next)
  list%next%next%value = 1
  !$omp target
  list%value = list%next%next%value + 1
  list%next%next%value = 5
  !$omp end target
  CHECK(list%value == 2 .and. list%next%next%value == 5)

  numbers = 1
  spans = [span(2, numbers(1:3)), span(3, numbers(4:6))]
  !$omp target map(spans)
  spans(1)%data(2) = 2
  spans(2)%data(3) = 3
  !$omp end target
  CHECK(all(numbers == [1, 2, 1, 1, 1, 3]))
  associate(s => spans(2))
    !$omp target map(mapper(only_in), tofrom: s) map(from: found)
    found = sum(s%data)
    s%data(1) = 0
    !$omp end target
  end associate
  CHECK(found == 5 .and. (numbers(4) == 1 .eqv. is_apart))

  table = [1, 2, 3]
  factor = 3
  linked = 100
  !$omp target enter data map(to: table)
  !$omp target update to(factor)
  !$omp target teams distribute parallel do map(to: linked)
  do i = 1, factor
    results(i) = look_up(i)
  end do
  !$omp target exit data map(delete: table)
  CHECK(all(results == [103, 106, 109]))

  first = 4
  second = 0
  !$omp target data map(/shared/)
  !$omp target map(first)
  second(2) = first
  first = 5
  !$omp end target
  !$omp end target data
  CHECK(first == 5 .and. all(second == [0, 4, 0]))
  call finish
end program
