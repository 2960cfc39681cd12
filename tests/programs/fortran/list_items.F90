! List items whose storage Flang takes for another.
! levels: -O2
! generic: no
#include "check.inc"
module items
  use checks
  implicit none
  type field
    integer :: halo(-1:1) = 0, mark = 0
    integer, allocatable :: u(:)
  end type
  type, extends(field) :: wider
    integer :: more(5) = 0
  end type
  type domain
    type(field) :: levels(0:2), corners(-1:0, 2:3)
  end type
contains
  subroutine with_gaps(a, absent)
    integer :: a(0:, :), i
    integer, optional :: absent(:)
    !$omp target enter data map(to: a, absent)
    !$omp target teams distribute parallel do
    do i = 0, 1
      a(i, :) = a(i, :) + [1, 3] + i
    end do
    !$omp target update from(a(:, 2))
    CHECK(all(a(:, 2) == [4, 5]))
    !$omp target exit data map(from: a, absent)
  end subroutine

  subroutine second_of(fields)
    class(field) :: fields(:)
    !$omp target map(fields(2)%u)
    fields(2)%u(1) = 7
    !$omp end target
  end subroutine

  subroutine strings(length, words)
    integer :: length
    character(length) :: words(2)
    !$omp target map(words(:))
    words(2)(length:) = '!'
    !$omp end target
  end subroutine
end module

program list_items
  use items
  implicit none
  type(field) :: one, row(3)
  type(wider) :: extended(3)
  type(domain) :: whole
  integer :: grid(4, 4), i, count, table(3)
  character(3) :: words(2)
  common /resident/ count, table
  !$omp declare target(/resident/)

  grid = 1
  call with_gaps(grid(3:1:-2, ::2))
  CHECK(all(grid(3:1:-2, ::2) == reshape([2, 3, 4, 5], [2, 2])) .and. sum(grid) == 26)

  !$omp target map(one%halo(0:1))
  one%halo(1) = 5
  !$omp end target
  !$omp target map(row%mark)
  row(3)%mark = 6
  !$omp end target
  CHECK(all(one%halo == [0, 0, 5]) .and. all(row%mark == [0, 0, 6]))

  one%u = [1, 0, 0]
  !$omp target map(from: one%u(2:3)) map(to: one%u(1:1))
  one%u(2:3) = one%u(1) + [1, 2]
  !$omp end target
  CHECK(all(one%u == [1, 2, 3]))

  ! The descriptor of `u` must survive, though the region does not use it.
  !$omp target defaultmap(from)
  one%mark = 3
  !$omp end target
  CHECK(one%mark == 3 .and. size(one%u) == 3)

  do i = 0, 2
    whole%levels(i)%u = [i]
    extended(i + 1)%u = [i]
  end do
  whole%corners(0, 2)%u = [4]
  !$omp target map(whole%levels(1)%u, whole%corners(0, 2)%u)
  whole%levels(1)%u(1) = 2 * whole%corners(0, 2)%u(1)
  !$omp end target
  CHECK(all([(whole%levels(i)%u, i = 0, 2)] == [0, 8, 2]))
  call second_of(extended(::2))
  CHECK(all([(extended(i)%u, i = 1, 3)] == [0, 1, 7]))

  words = 'abc'
  call strings(3, words)
  CHECK(all(words == ['abc', 'ab!']))

  count = 3
  table = 0
  !$omp target update to(count, table)
  !$omp target
  count = 2
  !$omp end target
  !$omp target teams distribute parallel do
  do i = 1, count
    table(i) = count
  end do
  !$omp target update from(table)
  CHECK(all(table == [2, 2, 0]))
  call finish
end program
