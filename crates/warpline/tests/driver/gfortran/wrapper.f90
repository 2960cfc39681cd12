! A module of the program's own, which passes on the library's.
module wrapper
  use library
contains
  subroutine double(value)
    integer :: value
    value = 2 * value
  end subroutine
end module
