! A deferred region would read `factor` at any time.
subroutine outer(factor, x)
  integer :: factor, x
  !$omp target map(x) nowait
  x = scaled(x) ! error: cannot give an internal procedure its host's `factor`
  !$omp end target
contains
  integer function scaled(n)
    integer :: n
    scaled = factor * n
  end function
end subroutine
