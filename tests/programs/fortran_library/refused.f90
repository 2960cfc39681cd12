! What of Flang's runtime a GPU lacks is an error at its line.
module state
  real :: total
contains
  subroutine accumulate(x)
    total = total + x ! error: add `!$omp declare target(total)`
  end subroutine
end module

program main
  use state
  real :: x
  !$omp target map(x)
  call random_number(x) ! error: a GPU does not have `random_number`
  read *, x ! error: a GPU does not have `read`
  call accumulate(x)
  if (x > 0) write (10, *) x ! error: only to standard output and error
  !$omp end target
end program
