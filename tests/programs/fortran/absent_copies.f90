! A kernel's copy of an absent array is absent, and one of a present array is an ordinary copy.
program absent_copies
  implicit none
  real :: sums(2), weights(2)
  sums = 1; weights = 2
  call add(sums)
  if (any(sums /= 1)) error stop 1
  call add(sums, weights)
  if (any(sums /= 3) .or. any(weights /= 2)) error stop 2
contains
  subroutine add(to, more)
    real :: to(2)
    real, optional :: more(:)
    integer :: i
    !$omp target teams distribute parallel do firstprivate(more)
    do i = 1, 2
      if (present(more)) to(i) = to(i) + more(i)
    end do
  end subroutine
end program
