! Mapping as applications write it: deep copies by hand, bounds that a kernel has changed, and directives in macros.
! levels: -O2
! generic: no
#include "check.inc"
#define EVERYWHERE target teams distribute parallel do
#define OWN_COPY firstprivate(renamed)
module fields
  implicit none
  real :: original(3) = 1, results(3) = 0
end module

module cases
  use checks
  use fields, only: renamed => original, results
  use iso_c_binding
  use omp_lib
  implicit none
  type base
    real :: scale = 2
    real, allocatable :: u(:)
  end type
  type, extends(base) :: grid_t
    integer :: n = 0
    real, allocatable :: v(:), plane(:, :)
    real, pointer :: p(:) => null()
  end type
contains
  subroutine bounds
    type(grid_t) :: grid
    integer :: counts(2), i
    integer, allocatable :: last
    real :: a(9)
    grid%n = 2; counts = 2; last = 1; a = 0
    !$omp target data map(to: grid, counts, last) map(a)
    !$omp target nowait depend(out: grid)
    grid%n = 5; counts(2) = 7; last = 3
    !$omp end target
    !$omp EVERYWHERE nowait depend(inout: grid)
    do i = 1, grid%n
      a(i) = 1
    end do
    !$omp taskwait
    !$omp EVERYWHERE
    do i = last, counts(2) + 1
      a(i) = a(i) + 10
    end do
    !$omp end target data
    CHECK(all(a == [1, 1, 11, 11, 11, 10, 10, 10, 0]))
    grid%n = 2
    call earlier_extent(grid)
  end subroutine

  subroutine earlier_extent(grid)
    type(grid_t) :: grid
    integer :: b(grid%n), i
    grid%n = 1; b = 0
    !$omp EVERYWHERE
    do i = 1, size(b)
      b(i) = grid%n
    end do
    CHECK(sum(b) == 2)
  end subroutine

  subroutine by_hand
    type(grid_t) :: grid
    integer :: i, step
    do step = 1, 2
      allocate(grid%u(4), source=real(step))
      !$omp target enter data map(alloc: grid)
      !$omp target enter data map(to: grid%u)
      !$omp EVERYWHERE
      do i = 1, 4
        grid%u(i) = grid%u(i) + i
      end do
      !$omp target exit data map(from: grid%u)
      CHECK(sum(grid%u) == 10 + 4 * step)
      deallocate(grid%u)
      !$omp target exit data map(release: grid)
    end do

    ! Once a kernel has run, a directive must not replace the device's values.
    grid%u = [1]
    !$omp target data map(grid)
    !$omp target
    grid%u(1) = 5
    !$omp end target
    !$omp target enter data map(to: grid%u)
    !$omp target exit data map(release: grid%u)
    !$omp end target data
    CHECK(grid%u(1) == 5)
  end subroutine

  subroutine siblings(self)
    class(grid_t) :: self
    type(grid_t) :: grid
    integer :: i
    grid%u = [1, 2]; grid%v = [3, 4]; self%u = grid%u; self%v = grid%v
    !$omp EVERYWHERE map(grid%u) map(self%u)
    do i = 1, 2
      grid%u(i) = grid%u(i) * grid%scale + grid%v(i)
      self%v(i) = self%u(i) * self%scale
    end do
    CHECK(all(grid%u == [5, 8]) .and. all(self%v == [2, 4]))

    allocate(grid%plane(2, 3), source=0.0)
    !$omp target data map(to: grid)
    !$omp target
    grid%plane(:, :) = 1
    !$omp end target
    !$omp target update from(grid%plane(:, 1), grid%plane(:, 3))
    !$omp end target data
    CHECK(all(grid%plane(:, ::2) == 1))
  end subroutine

  subroutine pointers(absent, gone, missing)
    real, optional, pointer :: absent(:)
    real, optional, allocatable :: gone(:)
    class(base), optional :: missing
    type(grid_t) :: grid, pair(2)
    type(c_ptr) :: memory
    real :: total
    memory = omp_target_alloc(8_c_size_t, omp_get_default_device())
    call c_f_pointer(memory, grid%p, [2])
    !$omp target map(from: total) map(absent)
    grid%p(:) = 3
    total = grid%p(2) + count([present(absent), present(gone)])
    if (present(missing)) total = missing%u(1)
    !$omp end target
    call omp_target_free(memory, omp_get_default_device())
    CHECK(total == 3)

    allocate(pair(1)%p(1), pair(2)%p(1), source=1.0)
    !$omp target data map(pair(1)%p, pair(2)%p, pair)
    !$omp target
    pair(2)%p(1) = pair(1)%p(1) + 1
    !$omp end target
    !$omp end target data
    CHECK(pair(2)%p(1) == 2)
  end subroutine

  subroutine attributes
    integer :: peaks(2)
    peaks = 0
    call inner
    CHECK(all(renamed == 1) .and. all(results == [6, 7, 8]) .and. all(peaks == [0, 9]))
  contains
    subroutine inner
      integer :: i
      !$omp target OWN_COPY
      renamed = 5
      results = renamed
      !$omp end target
      !$omp EVERYWHERE default(shared) if(size(results) > 0)
      do i = 1, 3
        results(i) = results(i) + i
      end do
      !$omp target teams loop reduction(max: peaks)
      do i = 1, 9
        peaks(2) = max(peaks(2), i)
      end do
      !$omp end target teams loop
    end subroutine
  end subroutine
end module

program applications
  use cases
  type(grid_t) :: grid
  call bounds
  call by_hand
  call siblings(grid)
  call pointers
  call attributes
  call finish
end program
