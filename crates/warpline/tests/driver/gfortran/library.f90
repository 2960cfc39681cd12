! A library for gfortran to build, with each kind of thing that a module can hold.
module kinds
  implicit none
  integer, parameter :: wide = 8
  type point
    integer(1) :: tag = 3
    real(wide) :: place(0:1) = [1.5, -2.0]
    character(3) :: name = 'a''b'
  end type
  integer :: count = 0
end module

module library
  use iso_c_binding
  use kinds, long => wide
  implicit none
  type growing
    real, allocatable :: values(:)
  end type
  real(long), parameter :: third = 1 / 3.0_long, grid(2, 0:1) = reshape([1, 2, 3, 4], [2, 2])
  complex, parameter :: unit = (0, 1)
  type(point), parameter :: origin = point(7, 0, 'o\' // achar(9))
  integer, target :: table(-1:1) = [4, 5, 6]
  integer, bind(c, name='TheFlag') :: flag = 11
  integer :: first, second
  equivalence (first, second)
  interface total
    module procedure total_of_plane, total_of_list
  end interface
  interface operator(.eq.)
    module procedure is_same
  end interface
  interface assignment(=)
    module procedure set_tag
  end interface
  interface
    integer function outside(buffer, name)
      !GCC$ attributes no_arg_check :: buffer
      type(*) :: buffer(*)
      character(*), optional :: name
    end function
  end interface
  private total_of_plane, total_of_list, is_same, set_tag
contains
  real function total_of_plane(plane, weights)
    real, intent(in) :: plane(0:, :)
    real, intent(in), optional, target :: weights(:)
    total_of_plane = sum(plane) + 100 * plane(1, 2)
    if (present(weights)) total_of_plane = dot_product(plane(0, :), weights)
  end function

  complex function total_of_list(n, list)
    integer, value :: n
    complex, intent(in) :: list(n)
    total_of_list = sum(list)
  end function

  elemental logical function is_same(a, b)
    type(point), intent(in) :: a, b
    is_same = a%tag == b%tag
  end function

  subroutine set_tag(a, tag)
    type(point), intent(out) :: a
    integer, intent(in) :: tag
    a%tag = int(tag, 1)
  end subroutine

  character(8) function label(start, points, end)
    character(*), intent(in) :: start, end
    type(point), intent(inout) :: points(:)
    points%tag = 9
    count = count + size(points)
    label = start // points(1)%name // end
  end function

  type(c_ptr) function apply(step)
    interface
      subroutine step(value)
        integer :: value
      end subroutine
    end interface
    call step(table(1))
    apply = c_loc(table)
  end function

  subroutine grow(values)
    real, allocatable :: values(:)
    values = [1.0]
  end subroutine
end module

integer function outside(buffer, name)
  integer(1) :: buffer(*)
  character(*), optional :: name
  outside = buffer(1)
  if (present(name)) outside = outside + len(name)
end function
