subroutine outer(factor, x)
  integer :: factor, x
  !$omp target map(x)
  x = scaled(x) ! error: cannot call an internal procedure that uses its host's variables
  !$omp end target
contains
  integer function scaled(n)
    integer :: n
    scaled = factor * n
  end function
end subroutine
