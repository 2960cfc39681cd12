! The constructs of the host: worksharing, synchronisation, tasks and cancellation.
! devices: host
! env: OMP_NUM_THREADS=3
! env: OMP_CANCELLATION=true
#include "check.inc"
module state
  use checks
  use omp_lib
  implicit none
  integer :: own(2)
  !$omp threadprivate(own)
  type pair
    integer :: low, high
  end type
contains
  recursive integer function fibonacci(n) result(sum)
    integer, intent(in) :: n
    integer :: a, b
    sum = n
    if (n < 2) return
    !$omp task shared(a) final(n < 5)
    a = fibonacci(n - 1)
    !$omp end task
    !$omp task shared(b) if(n > 7)
    b = fibonacci(n - 2)
    !$omp end task
    !$omp taskwait
    sum = a + b
  end function

  subroutine orphaned(bins, text, absent)
    integer :: bins(:), i
    character(*) :: text
    integer, optional :: absent(:)
    !$omp do reduction(+: bins) firstprivate(text)
    do i = 1, 30
      if (.not. present(absent) .and. text == 'abc') bins(2) = bins(2) + i
    end do
  end subroutine

  subroutine sharing
    integer :: i, j, k, last, order(20), sums(6), bins(6), big(20000), grid(4, 6)
    real :: scale
    complex :: z
    own = 7
    !$omp parallel copyin(own) private(k)
    CHECK(all(own == 7))
    own(1) = omp_get_thread_num()
    !$omp single
    k = 42
    !$omp end single copyprivate(k)
    CHECK(k == 42)
    !$omp end parallel
    !$omp parallel
    CHECK(own(1) == omp_get_thread_num())
    !$omp end parallel

    k = 0
    !$omp parallel do ordered schedule(dynamic) lastprivate(last, i)
    do i = 20, 1, -1
      last = 2 * i
      !$omp ordered
      k = k + 1
      order(k) = i
      !$omp end ordered
    end do
    CHECK(all(order == [(j, j = 20, 1, -1)]) .and. last == 2 .and. i == 0)

    k = 1
    !$omp parallel do linear(k: 2)
    do i = 1, 10
      order(k) = -i
      k = k + 2
    end do
    CHECK(all(order(::2) == [(-j, j = 1, 10)]) .and. k == 21)

    scale = 1.5; z = (1, 2); k = 0; big = 3
    !$omp parallel sections firstprivate(scale, z, big) reduction(+: k) lastprivate(last)
    k = k + int(2 * scale) + big(20000)
    !$omp section
    k = k + int(z%im)
    last = 5
    !$omp end parallel sections
    CHECK(k == 8 .and. last == 5)

    bins = 1
    !$omp parallel
    call orphaned(bins(::2), 'abc')
    !$omp masked filter(1)
    last = omp_get_thread_num()
    !$omp end masked
    !$omp workshare
    order = 3
    k = sum(order)
    !$omp end workshare
    !$omp end parallel
    CHECK(all(bins == [1, 1, 466, 1, 1, 1]) .and. last == 1 .and. k == 60)

    k = 10
    !$omp parallel do reduction(inscan, +: k)
    do i = 1, 6
      k = k + i
      !$omp scan inclusive(k)
      sums(i) = k
    end do
    CHECK(all(sums == [11, 13, 16, 20, 25, 31]) .and. k == 31)
    !$omp parallel do reduction(inscan, +: k)
    do i = 1, 6
      sums(i) = k
      !$omp scan exclusive(k)
      k = k + i
    end do
    CHECK(all(sums == [31, 32, 34, 37, 41, 46]) .and. k == 52)

    k = 0
    !$omp tile sizes(4, 3)
    do j = 1, 6
      do i = 1, 4
        k = k + 1
        grid(i, j) = k
      end do
    end do
    CHECK(all(grid(:, 1) == [1, 2, 3, 13]) .and. all(grid(:, 6) == [20, 21, 22, 24]))
  end subroutine

  subroutine own_reduction
    type(pair) :: range
    integer :: i
    !$omp declare reduction(widen: pair: omp_out = pair(min(omp_out%low, omp_in%low), max(omp_out%high, omp_in%high))) &
    !$omp initializer(omp_priv = pair(huge(0), -huge(0)))
    range = pair(5, 5)
    !$omp parallel do reduction(widen: range)
    do i = 2, 9
      range = pair(min(range%low, i), max(range%high, i))
    end do
    CHECK(range%low == 2 .and. range%high == 9)
  end subroutine

  subroutine tasks
    integer :: i, j, x, y, total, copies(3), results(4), marks(10, 5)
    integer(omp_event_handle_kind) :: event
    !$omp parallel
    !$omp single
    CHECK(fibonacci(12) == 144)
    do i = 1, 4
      copies = i
      !$omp task firstprivate(copies, i)
      results(i) = sum(copies)
      !$omp end task
    end do
    !$omp task depend(out: x) detach(event)
    x = 1
    !$omp end task
    !$omp task depend(in: x) depend(out: y)
    y = x + 1
    !$omp end task
    call omp_fulfill_event(event)
    !$omp taskwait
    CHECK(all(results == [3, 6, 9, 12]) .and. y == 2)

    total = 0
    !$omp taskgroup task_reduction(+: total)
    do i = 1, 5
      !$omp task in_reduction(+: total) firstprivate(i)
      total = total + i
      !$omp end task
    end do
    !$omp end taskgroup
    marks = 0
    !$omp taskloop collapse(2) grainsize(7) reduction(+: total) shared(marks)
    do j = 1, 5
      do i = 10, 1, -3
        marks(i, j) = marks(i, j) + 1
        total = total + 1
      end do
    end do
    CHECK(total == 35 .and. all(marks(::3, :) == 1) .and. sum(marks) == 20)
    !$omp end single
    !$omp end parallel
  end subroutine

  subroutine cancelling
    integer :: i, runs, after
    runs = 0; after = 0
    !$omp parallel
    !$omp do
    do i = 1, 3000
      !$omp atomic
      runs = runs + 1
      !$omp cancel do
    end do
    !$omp cancel parallel if(omp_get_thread_num() == 0)
    !$omp barrier
    !$omp atomic write
    after = 1
    !$omp end parallel
    CHECK(runs <= 3 .and. after == 0)
  end subroutine
end module

program host
  use state
  call sharing
  call own_reduction
  call tasks
  call cancelling
  call finish
end program
