! A routine keeps its results in a journal, once on the host with Flang's runtime and once on the device.
#define KEEP(x) call keep(book, __LINE__, real(x, 8))
#define KEEP_TEST(x) KEEP(merge(1, 0, x))
#define KEEP_COMPLEX(x) KEEP(real(x)); KEEP(aimag(x))
#define KEEP_TEXT(x) call keep_text(book, __LINE__, x)

module journals
  implicit none
  type journal
    integer :: count = 0
    integer :: lines(1500) = 0
    real(8) :: values(1500) = 0
  end type
  interface keep
    module procedure keep_scalar, keep_vector, keep_matrix
  end interface
contains
  subroutine keep_scalar(book, line, x)
    type(journal) :: book
    integer, value :: line
    real(8), value :: x
    book%count = book%count + 1
    book%lines(book%count) = line
    book%values(book%count) = x
  end subroutine

  subroutine keep_vector(book, line, x)
    type(journal) :: book
    integer, value :: line
    real(8), intent(in) :: x(:)
    integer :: i
    do i = 1, size(x)
      call keep_scalar(book, line, x(i))
    end do
    call keep_scalar(book, line, real(size(x), 8))
  end subroutine

  subroutine keep_matrix(book, line, x)
    type(journal) :: book
    integer, value :: line
    real(8), intent(in) :: x(:, :)
    integer :: j
    do j = 1, size(x, 2)
      call keep_vector(book, line, x(:, j))
    end do
  end subroutine

  subroutine keep_text(book, line, x)
    type(journal) :: book
    integer, value :: line
    character(*), intent(in) :: x
    integer :: i
    do i = 1, len(x)
      call keep_scalar(book, line, real(iachar(x(i:i)), 8))
    end do
    call keep_scalar(book, line, real(len(x), 8))
  end subroutine

  subroutine compare(host, device)
    type(journal), intent(in) :: host, device
    integer :: i
    real(8) :: x, y
    do i = 1, max(host%count, device%count)
      x = host%values(i)
      y = device%values(i)
      if (host%lines(i) == device%lines(i)) then
        if (x == y .or. abs(x - y) <= 1d-6 * abs(x) .or. x /= x .and. y /= y) cycle
      end if
      print *, 'line', host%lines(i), 'gave', x, 'on the host; line', device%lines(i), 'gave', y
      error stop
    end do
    if (host%count == 0) error stop 'nothing was kept'
  end subroutine
end module
