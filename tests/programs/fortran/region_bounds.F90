! A function in a kernel's bounds runs on the device, and reads the structures and module variables that are there.
! files: parts/meshes.f90
! generic: no
#include "check.inc"
program region_bounds
  use checks
  use meshes
  implicit none (type, external)
  type(mesh) :: m
  type(padded) :: p
  integer :: table(4), seen(12), i, j, n
  integer(8) :: wide

  m%widths = [1, 1, 1]; p%widths = [1]; table = 0
  !$omp target data map(to: m, p, table)
  !$omp target
  m%rows = 3; m%widths(2) = 4; p%rows = 5; levels = 6; table = [2, 4, 7, 9]
  !$omp end target

  n = 0
  !$omp target teams distribute parallel do collapse(2) reduction(+: n)
  do i = 1, m%height()
    do j = .span. m, nint(depth())
      n = n + i * j
    end do
  end do
  CHECK(n == 6 * 15)

  ! The body passes the same array on.
  seen = 0
  !$omp target teams loop
  do 10 wide = last(table), 1, -height(m)
    if (wide == 6) goto 10
    seen(wide) = last(table)
10 continue
  CHECK(all(seen == [0, 0, 9, 0, 0, 0, 0, 0, 9, 0, 0, 0]))

  n = 0
  !$omp target map(n)
  !$omp teams reduction(+: n)
  !$omp distribute
  do i = 1, product(extents(m))
    n = n + 1
  end do
  !$omp end teams
  !$omp end target
  CHECK(n == 18)

  n = 0
  !$omp target parallel do reduction(+: n) nowait depend(inout: n)
  do i = count(is_deep(table)), size(steps())
    n = n + 1
  end do
  !$omp taskwait
  CHECK(n == 5)

  n = 0
  !$omp target teams loop reduction(+: n)
  do i = 1, len_trim(stars())
    n = n + 1
  end do
  CHECK(n == 6)

  !$omp target teams distribute parallel do simd lastprivate(j)
  do i = table(height(m)), 1, -height(m) - 1
    j = 10 * i
  end do
  CHECK(j == 30)
  CHECK(rows_of(m) == 3 .and. rows_of(p) == 7)
  !$omp end target data
  call finish
contains
  integer function rows_of(any) result(rows)
    class(mesh) :: any
    integer :: row
    rows = 0
    !$omp target teams distribute parallel do reduction(+: rows)
    do row = 1, any%height()
      rows = rows + 1
    end do
  end function
end program
