! An intrinsic in a kernel's bounds, or a function with plain arguments, is given the values that the device has.
module sizes
  implicit none
  type grid
    integer :: first = 1
    integer, allocatable :: counts(:)
    real :: span = 0
  end type
contains
  pure integer function second(numbers)
    integer, intent(in) :: numbers(4)
    second = numbers(2)
  end function

  pure integer function last(numbers)
    integer, intent(in) :: numbers(:)
    last = numbers(size(numbers))
  end function

  integer function iterations(numbers) result(n)
    integer :: numbers(:), i
    n = 0
    !$omp target teams distribute parallel do reduction(+: n)
    do i = 1, last(numbers) + sum(numbers)
      n = n + 1
    end do
  end function

  ! Neither the extent nor the statement before is evaluated again.
  integer function fixed_before(numbers, calls) result(n)
    integer :: numbers(3), calls, i, work(maxval(numbers))
    !$omp target teams distribute parallel do map(numbers)
    do i = 1, size(work)
      work(i) = numbers(3)
    end do
    n = size(work)
    associate (most => maxval(numbers))
      !$omp target teams distribute parallel do reduction(+: n)
      do i = 1, most
        n = n + numbers(3)
      end do
    end associate
    if (n > 0) call increment(calls)
    !$omp target teams distribute parallel do reduction(+: n)
    do i = 1, maxval(numbers)
      n = n + 100
    end do
  end function

  subroutine increment(calls)
    integer :: calls
    calls = calls + 1
  end subroutine
end module

program bound_functions
  use omp_lib
  use sizes
  implicit none
  type(grid) :: g
  integer, allocatable :: counts(:)
  integer :: fixed(4), copy(4), i, j, n, at = 1
  character(6) :: word = 'a'

  counts = [1, 1, 1]; fixed = 0; g%counts = counts
  !$omp target data map(to: counts, fixed, g, word, at)
  !$omp target map(at)
  word = 'abc'; at = 2
  counts(3) = 7; fixed(2) = 5; fixed(4) = 1; g%counts(1) = 4; g%first = 2; g%span = 5.8
  !$omp end target

  n = 0
  !$omp target teams distribute parallel do collapse(2) reduction(+: n)
  do i = g%first, maxval(counts)
    do j = count(fixed > 0), second(fixed)
      n = n + 1
    end do
  end do
  if (n /= 6 * 4) error stop 1

  n = 0
  !$omp target teams distribute parallel do reduction(+: n) nowait depend(inout: n)
  do i = maxval(g%counts), nint(g%span)
    n = n + 1
  end do
  !$omp taskwait
  if (n /= 3) error stop 2
  if (iterations(counts) /= 16) error stop 3

  ! The loop of the statement before leads straight into that of the bound.
  n = 0
  copy = fixed
  !$omp target teams distribute parallel do reduction(+: n)
  do i = count(fixed > 0), len_trim(word)
    n = n + 1
  end do
  !$omp target teams distribute parallel do reduction(+: n) map(word)
  do i = 1, merge(10, 0, word == 'abc')
    n = n + 1
  end do
  !$omp target teams distribute parallel do reduction(+: n) map(at)
  do i = 1, 100 * fixed(at)
    n = n + 1
  end do
  if (n /= 512) error stop 5
  n = 0
  j = fixed_before(counts, n)
  if (j /= merge(756, 708, omp_get_num_devices() == 0) .or. n /= 1) error stop 4
  !$omp end target data
end program
