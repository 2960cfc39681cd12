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
