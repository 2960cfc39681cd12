module columns
  implicit none
contains
  subroutine raise(column, row)
    !$omp declare target
    real(8) :: column(:)
    integer :: row
    column(row) = column(row) + 1
  end subroutine
end module
