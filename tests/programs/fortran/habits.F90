! What programs that were written for other compilers count on.
! flags: -Werror
! levels: -O2
! generic: no
#include "check.inc"
module habits
  use checks
  implicit none
contains
  ! The region does not say `has_device_addr`.
  subroutine on_device_addresses(a, b)
    real :: a(4), b(:)
    integer :: i
    !$omp target data use_device_addr(a, b)
    !$omp target teams distribute parallel do
    do i = 1, 4
      a(i) = a(i) + b(i)
    end do
    !$omp end target data
  end subroutine

  integer function calls()
    !$omp declare target
    block
      integer :: count = 0
      count = count + 1
      calls = count
    end block
  end function
end module

program main
  use habits
  implicit none
  real :: a(4), b(4)
  integer :: i, step, total

  a = 1; b = [1, 2, 3, 4]
  !$omp target data map(a) map(to: b)
  call on_device_addresses(a, b)
  !$omp end target data
  CHECK(all(a == [2, 3, 4, 5]))

  do step = 1, 2
    !$omp target map(from: total)
    block
      integer :: kept = 20
      kept = kept + calls()
      total = kept
    end block
  end do
  CHECK(total == 23)

  ! Flang takes each `cycle` for a jump out of the construct.
  !$omp target teams loop
  do i = 1, 4
    do step = 1, 2
      if (step == 1) cycle
      a(i) = 0
    end do
    if (i == 2) cycle; a(i) = i
  end do
  !$omp taskloop shared(a)
  do 10 i = 1, 4
    if (i > 1) then
      cycle
    end if
    a(i) = -1
10 continue
  !$omp target parallel loop collapse(2)
  rows: do step = 1, 1
    do i = 1, 4
      if (i < 4) cycle
      a(i) = 9
    end do
  end do rows
  CHECK(all(a == [-1, 0, 3, 9]))

  ! Flang crashes on the first reduction, and has one name for both copies of `step`. OpenMP 5.2 deprecates `master`.
  do concurrent (i = 1:4) reduce(+: b)
    b = b + i
  end do
  step = 5
  do concurrent (i = 1:4) default(none) local(step) reduce(+: total)
    step = i
    total = total + step
  end do
  !$omp parallel num_threads(2) private(step) reduction(+: total)
  !$omp master
  total = total + 100
  !$omp end master
  !$omp end parallel
  CHECK(total == 133 .and. b(4) == 14 .and. step == 5)
  call finish
end program
