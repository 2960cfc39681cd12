! For the tests of `do concurrent` with subroutines.
module columns
  implicit none
  real :: scale = 1
  real :: table(100) = 0
  !$omp declare target(scale, table)
  type state
    logical :: is_bad = .false.
    real, allocatable :: u(:, :), work(:)
  end type
contains
  pure subroutine reverse(column, work, n)
    integer, intent(in) :: n
    real, intent(inout) :: column(n), work(n)
    integer :: k
    do k = 1, n
      work(k) = column(k)
    end do
    column = work(n:1:-1)
  end subroutine

  pure subroutine reverse_any(column, work)
    real, intent(inout) :: column(:), work(:)
    call reverse(column, work, size(column))
  end subroutine

  pure subroutine reverse_in(s, j)
    type(state), intent(inout) :: s
    integer, intent(in) :: j
    call reverse_any(s%u(:, j), s%work)
  end subroutine

  pure subroutine total(column, work)
    real, intent(inout) :: column(:), work(:)
    integer :: k
    do concurrent (k = 1:size(column))
      work(k) = column(k)**2
    end do
    column(1) = sum(work)
  end subroutine

  pure subroutine double(a, j)
    real, intent(inout) :: a(:, :)
    integer, intent(in) :: j
    integer :: k
    do concurrent (k = 1:size(a, 1))
      a(k, j) = 2 * a(k, j)
    end do
  end subroutine

  pure subroutine double_in(s, j)
    type(state), intent(inout) :: s
    integer, intent(in) :: j
    call double(s%u, j)
    if (s%u(1, j) == 4) s%is_bad = .true.
  end subroutine

  pure subroutine double_owned(a, owners, j)
    real, intent(inout) :: a(:)
    integer, intent(in) :: owners(:), j
    integer :: k
    do k = 1, size(a)
      if (owners(k) == j) a(k) = 2 * a(k)
    end do
  end subroutine

  pure real function scaled(x)
    real, intent(in) :: x
    scaled = scale * x
  end function

  pure real function entry(k)
    integer, intent(in) :: k
    entry = table(k)
  end function

  real function next()
    scale = scale + 1
    next = scale
  end function

  pure subroutine clear(a, j)
    real, intent(inout) :: a(*)
    integer, intent(in) :: j
    a(j) = 0
  end subroutine
end module
