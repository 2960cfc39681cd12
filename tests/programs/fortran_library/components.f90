! A clause that names a component of a polymorphic scalar leaves the host's other components alone.
! levels: -O0
! generic: no
module model
  type fluxes
    integer, pointer :: up(:) => null(), net(:) => null()
    integer, allocatable :: own(:)
    integer :: count = 0, step = 0
  end type
contains
  subroutine fill(f)
    class(fluxes) :: f
    !$omp target teams distribute parallel do map(from: f%net)
    do i = 1, 4
      f%net(i) = i
    end do
    if (size(f%up) /= 3 .or. any(f%net /= [1, 2, 3, 4])) error stop 1
    !$omp target map(from: f%count)
    f%count = 7
    !$omp end target
    if (size(f%up) /= 3 .or. f%count /= 7) error stop 2

    !$omp target enter data map(to: f%own)
    f%step = 1
    !$omp target
    f%own(2) = 5
    !$omp end target
    !$omp target update from(f%own)
    if (f%step /= 1 .or. any(f%own /= [1, 5])) error stop 3
    !$omp target
    f%own(1) = 6
    !$omp end target
    !$omp target exit data map(from: f%own)
    if (f%step /= 1 .or. any(f%own /= [6, 5])) error stop 4

    !$omp target map(f, f%net)
    f%step = f%net(2) + f%step
    !$omp end target
    if (f%step /= 3) error stop 5
  end subroutine
end module

program main
  use model
  type(fluxes) :: f
  allocate (f%up(3), f%net(4))
  f%own = [1, 1]
  call fill(f)
end program
