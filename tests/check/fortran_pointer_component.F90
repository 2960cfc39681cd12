! Mapping a structure does not map what its pointer components point at.
module fields
  type view
    real, pointer :: values(:)
  end type
contains
  subroutine clear(field)
    type(view) :: field
    field%values(2) = 0 ! error: host-pointer field%values
  end subroutine
end module

use fields
type(view) :: field
allocate (field%values(8), source=1.0)
#ifdef FIXED
!$omp target map(field, field%values)
#else
!$omp target map(field)
#endif
call clear(field)
!$omp end target
end
