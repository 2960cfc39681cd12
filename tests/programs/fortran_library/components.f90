! A clause that names a component of a variable with a descriptor leaves the host's other components alone.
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

  subroutine elements(a)
    type(fluxes) :: a(:)
    a%step = 2
    a(2)%own = [4, 4]
    !$omp target map(from: a(2)%count)
    a(2)%count = 7
    !$omp end target
    if (any(a%count /= [0, 7, 0]) .or. any(a%step /= 2) .or. any(a(2)%own /= 4)) error stop 6

    !$omp target enter data map(to: a(2)%own)
    a(2)%step = 9
    !$omp target map(a(2)%own)
    a(2)%own(2) = 5
    !$omp end target
    !$omp target update from(a(2)%own)
    if (a(2)%step /= 9 .or. any(a(2)%own /= [4, 5])) error stop 7
    !$omp target exit data map(from: a(2)%own)
    if (a(2)%step /= 9 .or. any(a(2)%own /= [4, 5])) error stop 8

    !$omp target map(from: a(1)%count, a(3)%step)
    a(1)%count = 1
    a(3)%step = 3
    !$omp end target
    if (any(a%count /= [1, 7, 0]) .or. any(a%step /= [2, 9, 3])) error stop 9

    !$omp target map(a, a(2)%own)
    a(1)%step = a(2)%own(2)
    !$omp end target
    if (a(1)%step /= 5) error stop 10
  end subroutine
end module

program main
  use model
  type(fluxes) :: f, several(3)
  allocate (f%up(3), f%net(4))
  f%own = [1, 1]
  call fill(f)
  call elements(several)
end program
