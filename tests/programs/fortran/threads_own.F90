! What each task, thread or lane must have of its own, and Flang would share; and the other way round.
! levels: -O2
! devices: host
! not-cpu: it has no target region
#include "check.inc"
module owners
  use checks
  use omp_lib
  implicit none
  type counter
    integer :: count = 0
    integer, allocatable :: u(:)
  contains
    procedure :: spawn
  end type
  type pair
    type(counter) :: both(2)
  end type
  integer :: gate
contains
  subroutine spawn(self, column)
    class(counter) :: self
    integer, optional :: column(:)
    !$omp task shared(self, column) depend(in: gate)
    self%count = self%count + 1
    call mark(column)
    !$omp end task
  end subroutine

  subroutine mark(column)
    integer, optional :: column(:)
    if (present(column)) column(2) = 1
  end subroutine

  ! No task starts before the last is made.
  subroutine late_tasks
    type(counter) :: counters(3)
    integer :: i, table(3, 3)
    integer(omp_event_handle_kind) :: event
    table = 0
    !$omp parallel num_threads(2)
    !$omp single
    !$omp task detach(event) depend(out: gate)
    !$omp end task
    call counters(1)%spawn()
    do i = 1, 3
      call counters(i)%spawn(table(::2, i))
      block
        integer :: own(2)
        own = i
        associate(column => table(:2, i))
          !$omp task depend(in: gate)
          column(1:2) = own
          !$omp end task
        end associate
      end block
    end do
    call omp_fulfill_event(event)
    !$omp end single
    !$omp end parallel
    CHECK(all(counters(2:)%count == 1) .and. all(table == reshape([1, 1, 1, 2, 2, 1, 3, 3, 1], [3, 3])))
  end subroutine

  subroutine nested(argument)
    integer :: argument, local
    local = 1
    !$omp task shared(argument, local)
    !$omp task
    argument = 2
    local = 2
    !$omp end task
    !$omp taskwait
    !$omp end task
    !$omp taskwait
    CHECK(argument == 1 .and. local == 1)
  end subroutine

  ! Of all arrays, only one of assumed size stays shared.
  subroutine nested_arrays(z, n, sized, unsized, words)
    complex(8), value :: z
    integer :: n, sized(n), unsized(2, 0:*)
    character(*) :: words(*)
    !$omp task shared(sized)
    !$omp task
    sized(1) = 2
    unsized(1, 0) = 2
    words(1) = 'b'
    !$omp end task
    !$omp taskwait
    !$omp end task
    !$omp taskwait
    CHECK(sized(1) == 1 .and. unsized(1, 0) == 2 .and. words(1) == 'b')
  end subroutine

  function an_array(argument)
    integer :: argument
    integer :: an_array(2)
    an_array = 1
    !$omp task shared(argument, an_array)
    !$omp task
    argument = 2
    an_array = 2
    !$omp end task
    !$omp taskwait
    !$omp end task
    !$omp taskwait
  end function

  function a_string(argument) result(text)
    integer :: argument
    character(2) :: text
    text = 'a'
    !$omp task shared(argument, text)
    !$omp task
    argument = 2
    text = 'b'
    !$omp end task
    !$omp taskwait
    !$omp end task
    !$omp taskwait
  end function

  function a_structure(argument) result(made)
    integer :: argument
    type(counter) :: made
    made = counter(1)
    !$omp task shared(argument, made)
    !$omp task
    argument = 2
    made = counter(2)
    !$omp end task
    !$omp taskwait
    !$omp end task
    !$omp taskwait
  end function

  function an_allocatable(argument) result(made)
    integer :: argument
    integer, allocatable :: made(:)
    made = [1]
    !$omp task shared(argument, made)
    !$omp task
    argument = 2
    made = [2]
    !$omp end task
    !$omp taskwait
    !$omp end task
    !$omp taskwait
  end function

  subroutine results
    integer :: arguments(4), sized(2), unsized(2)
    character :: words(1)
    type(counter) :: made
    arguments = 1
    CHECK(all(an_array(arguments(1)) == 1))
    CHECK(a_string(arguments(2)) == 'a')
    made = a_structure(arguments(3))
    CHECK(all(an_allocatable(arguments(4)) == 1))
    CHECK(made%count == 1 .and. all(arguments == 1))
    sized = 1
    call nested_arrays((0d0, 0d0), 2, sized, unsized, words)
  end subroutine

  subroutine lanes(picks)
    integer :: picks(64), i, picked(64)
    !$omp simd
    do i = 1, 64
      block
        integer :: multiples(4), j
        do j = 1, 4
          multiples(j) = i * j
        end do
        picked(i) = multiples(picks(i))
      end block
    end do
    CHECK(all(picked == picks * [(i, i = 1, 64)]))
  end subroutine

  subroutine rotation
    integer :: ring(50), i
    ring = [(i, i = 1, 50)]
    !$omp parallel workshare num_threads(3)
    ring = cshift(ring, 1)
    !$omp end parallel workshare
    CHECK(all(ring == [(i, i = 2, 50), 1]))
  end subroutine

  subroutine copies
    type(pair) :: two
    integer :: i, next
    allocate(two%both(2)%u(0:4))
    next = 0
    !$omp parallel do private(two) linear(next: 2) schedule(dynamic) num_threads(3)
    do i = 1, 200
      CHECK(allocated(two%both(2)%u) .and. .not. allocated(two%both(1)%u))
      next = next + 2
    end do
    CHECK(next == 400)
  end subroutine
end module

use owners
call late_tasks
i = 1
call nested(i)
call results
call lanes([(mod(i, 4) + 1, i = 1, 64)])
call rotation
call copies
call finish
end
