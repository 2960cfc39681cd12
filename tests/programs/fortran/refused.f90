! Each procedure's first refusal is reported.
! flags: -fdo-concurrent-to-openmp=device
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

subroutine shared_work(a, work)
  real :: a(:, :), work(:)
  integer :: i
  do concurrent (i = 1:size(a, 2)) ! error: use the same part of `work`
    work(:) = a(:, i)
    a(1, i) = work(2)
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
