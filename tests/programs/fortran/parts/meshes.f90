! For region_bounds.F90.
module meshes
  implicit none
  integer :: levels = 1
  !$omp declare target(levels)
  type mesh
    integer :: rows = 1
    integer, allocatable :: widths(:)
  contains
    procedure :: height, widest
  end type
  type, extends(mesh) :: padded
  contains
    procedure :: height => padded_height
  end type
  interface operator(.span.)
    module procedure widest
  end interface
contains
  integer function height(this)
    class(mesh), intent(in) :: this
    height = this%rows
  end function

  integer function padded_height(this)
    class(padded), intent(in) :: this
    padded_height = this%rows + 2
  end function

  integer function widest(this)
    class(mesh), intent(in) :: this
    widest = maxval(this%widths)
  end function

  real function depth()
    depth = levels + 0.25
  end function

  function extents(m)
    type(mesh), intent(in) :: m
    integer :: extents(2)
    extents = [m%rows, levels]
  end function

  function steps()
    integer, allocatable :: steps(:)
    allocate(steps(levels), source=2)
  end function

  character(8) function stars()
    stars = repeat('*', levels)
  end function

  elemental logical function is_deep(level)
    integer, intent(in) :: level
    is_deep = level < levels
  end function

  integer function last(numbers)
    integer, intent(in) :: numbers(:)
    last = numbers(size(numbers))
  end function
end module
