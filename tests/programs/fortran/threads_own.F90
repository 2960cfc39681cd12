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
call lanes([(mod(i, 4) + 1, i = 1, 64)])
call rotation
call copies
call finish
end
