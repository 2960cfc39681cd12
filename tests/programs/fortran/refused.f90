! Each procedure's first refusal is reported.
subroutine allocator(handle)
  use omp_lib
  integer(omp_allocator_handle_kind) :: handle
  integer :: x
  !$omp parallel private(x) allocate(handle: x) ! error: needs a predefined allocator
  x = 1
  !$omp end parallel
end subroutine

subroutine strings(words, n)
  integer :: n
  character(*) :: words(n)
  !$omp target ! error: map it as `words(:)`
  words(1)(1:1) = 'a'
  !$omp end target
end subroutine

subroutine private_bound(n)
  integer :: n, i
  integer, external :: rows
  !$omp target teams distribute parallel do private(n) ! error: cannot have a private variable
  do i = 1, rows(n)
    n = i
  end do
end subroutine

subroutine deep_assignment
  type field
    real, allocatable :: u(:)
  end type
  type(field) :: old, new
  !$omp target
  old = new ! error: would reallocate components that are mapped
  !$omp end target
end subroutine

subroutine private_by_default(a)
  real :: a(4)
  !$omp target parallel do default(private) shared(a) ! error: ignores this `default` clause
  do i = 1, 4
    square = i * i
    a(i) = square
  end do
end subroutine

subroutine pointee_in_region(address)
  real :: numbers(4)
  pointer (address, numbers)
  !$omp target ! error: cannot use a Cray pointee
  numbers(1) = 1
  !$omp end target
end subroutine

subroutine pointee_in_clause(address)
  real :: numbers(4)
  pointer (address, numbers)
  !$omp target update to(numbers) ! error: cannot use a Cray pointee
end subroutine

subroutine declared_for_array(counts)
  integer :: counts(2)
  !$omp declare reduction(most: integer: omp_out = max(omp_out, omp_in)) initializer(omp_priv = 0)
  !$omp parallel reduction(most: counts) ! error: only to a plain scalar
  counts = 1
  !$omp end parallel
end subroutine
