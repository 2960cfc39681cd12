! Variables of other files and of the host procedure, and C in the same data environment.
! files: parts/settings.f90 parts/with_c.c
! levels: -O2
! generic: no
#include "check.inc"
program scopes
  use checks
  use settings
  use omp_lib
  implicit none
  interface
    integer function squared(n) bind(c)
      !$omp declare target
      integer, value :: n
    end function
    subroutine add_scaled(values, count) bind(c)
      integer :: values(*)
      integer, value :: count
    end subroutine
  end interface
  integer :: outer, values(3), i

  outer = 1
  call inner
  CHECK(outer == 2 .and. plain == 3 .and. all(powers == [2, 4, 8]))
  CHECK(resident == 1 .eqv. omp_get_num_devices() > 0)

  table = [1, 2, 3]
  !$omp target data map(from: values) map(to: table)
  !$omp target teams distribute parallel do
  do i = 1, 3
    values(i) = squared(i) + 100 * resident
  end do
  call add_scaled(values, 3)
  !$omp end target data
  CHECK(all(values == [506, 514, 524]))
  call deferred
  call finish
contains
  subroutine inner
    integer :: k
    !$omp target map(outer, plain)
    outer = 2
    plain = 3
    resident = 5
    do k = 1, 3
      powers(k) = outer**k
    end do
    !$omp end target
  end subroutine

  subroutine deferred
    real, allocatable :: a(:)
    real :: w(3)
    integer :: k
    allocate(a(4), source=0.0)
    !$omp target enter data map(to: a) nowait depend(out: a)
    do k = 1, 3
      w = k
      !$omp target nowait depend(inout: a) firstprivate(w)
      a(k) = w(2) + k
      !$omp end target
    end do
    !$omp target exit data map(from: a) nowait depend(inout: a)
    !$omp taskwait
    CHECK(all(a == [2, 4, 6, 0]))
  end subroutine
end program
