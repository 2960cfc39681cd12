! Valid programs that Flang refuses, or fails its own verifier on.
! levels: -O2
! generic: no
#include "check.inc"
module constants
  implicit none
  real, parameter :: weights(0:2) = [0.25, 0.5, 0.25]
  type point
    integer :: x, y
  end type
  type(point), parameter :: moves(2) = [point(1, 2), point(3, 4)]
end module

program repairs
  use checks
  use constants
  use omp_lib
  implicit none
  integer :: i, j, total, line, first, second(3), triangle(8, 8)
  integer(omp_event_handle_kind) :: event
  real :: smooth(3)
  common /shared/ first, second

  !$omp target teams distribute parallel do map(from: smooth)
  do i = 1, 3
    smooth(i) = weights(i - 1) * twice(moves(min(i, 2))%y)
  end do
  CHECK(all(smooth == [1, 4, 2]))

  first = 4
  second = 0
  !$omp target map(/shared/)
  second(2) = first
  first = 5
  !$omp end target
  CHECK(first == 5 .and. all(second == [0, 4, 0]))

  triangle = 0
  total = 0
  !$omp target teams distribute parallel do reduction(-: total) &
  !$omp& collapse(2)
  do j = 1, 8
    do i = j, min(2 * j, 8)
      triangle(i, j) = 1
      total = total - 1
    end do
  end do
  CHECK(all(sum(triangle, 1) == [2, 3, 4, 5, 4, 3, 2, 1]) .and. total == -24)

  !$omp target uses_allocators(omp_pteam_mem_alloc), allocate(omp_pteam_mem_alloc: j) private(j) map(from: line)
  j = __LINE__
  line = j
  !$omp end target
  CHECK(line == __LINE__ - 3 .and. index(__FILE__, 'fortran/repairs') > 0)

    !$omp target data map(to: triangle)
  !$omp target teams loop order(concurrent)
  do j = 1, 8
    triangle(:, j) = -j
  end do
  !$omp target update from(triangle(1, 2:8:3), &
  !$omp& triangle(8:1:-7, 7))
  !$omp end target data
  CHECK(all(triangle(1, 2:8:3) == [-2, -5, -8]) .and. all(triangle(::7, 7) == -7))
  CHECK(count(triangle < 0) == merge(5, 64, omp_get_num_devices() > 0) .and. __LINE__ == 65)

    !$omp unroll partial(2)
  do i = 1, 3
    second(i) = 0
  end do
  CHECK(i == 4)
  !$omp nothing

  !$omp tile sizes(2, 2)
  do j = 1, 5
    do i = 7, 1, -3
      triangle(i, j) = 0
    end do
  end do
  CHECK(i == -2 .and. j == 6)

  !$omp parallel do simd collapse(2)
  do j = 1, 3
    do i = j, 4
      triangle(i, j) = 0
    end do
  end do
  CHECK(i == 5 .and. j == 4)

  ! A wait for the first task too would never end.
  !$omp parallel masked num_threads(2)
  !$omp task detach(event) depend(out: line)
  !$omp end task
  !$omp task depend(out: total)
  total = 1
  !$omp end task
  !$omp taskwait depend(in: total)
  !$omp taskwait depend(in: line) nowait
  CHECK(total == 1)
  call omp_fulfill_event(event)
  do i = 1, 2
  end do
  !$omp end parallel masked
  CHECK(i == 5)

  !$omp task affinity(second) depend(out: first)
  first = 6
  !$omp end task
  !$omp taskwait depend(in: first)
  !$omp taskloop simd simdlen(4) shared(second)
  do i = 1, 3
    second(i) = first * i
  end do
  !$omp end taskloop simd
  CHECK(all(second == [6, 12, 18]))
  !$omp target teams distribute parallel do map(total)
  do i = 1, 1
    !$omp task
    total = 2
    second = 3
    !$omp end task
  end do
  CHECK(total == 2 .and. all(second == 3))
  !$omp target teams loop reduction(+: second)
  do i = 1, 3
    second(2) = second(2) + i
  end do
  CHECK(all(second == [3, 9, 3]))
  call by_host_association(total)
  CHECK(total == 4)
  call with_host_variables([1, 2, 3], 'ab')
  call finish
contains
  integer function twice(n)
    !$omp declare simd
    integer, intent(in) :: n
    twice = 2 * n
  end function
end program

subroutine by_host_association(result)
  integer :: result
  call outer
contains
  subroutine outer
    !$omp target map(result)
    result = square(2)
    !$omp end target
  end subroutine

  integer function square(n)
    square = n * n
  end function
end subroutine

! The region names only some of the variables that the procedures use.
subroutine with_host_variables(given, word)
  use checks
  integer :: given(0:2), own(3), work(2), i, sum_of_all
  integer, allocatable :: more(:)
  character(*) :: word
  more = [10, 20, 30]
  !$omp target teams distribute parallel do private(work)
  do i = 1, 3
    call fill
  end do
  !$omp target
  call add_up
  !$omp end target
  CHECK(all(own == [26, 48, 70]) .and. sum_of_all == 144)
contains
  subroutine fill
    work = given(i - 1) + more(i) + position()
    own(i) = sum(work)
  end subroutine

  integer function position()
    position = index(word, 'b')
  end function

  subroutine add_up
    sum_of_all = sum(own)
  end subroutine
end subroutine
