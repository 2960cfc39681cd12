module settings
  implicit none
  integer :: resident = 1, plain = 1, powers(3) = 0
  real, allocatable :: table(:)
  !$omp declare target(resident, table)
contains
  integer function scaled(n) bind(c)
    !$omp declare target
    integer, value :: n
    scaled = int(table(n)) * resident
  end function
end module
