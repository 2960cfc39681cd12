! `from` copies nothing in, and the kernel adds to the array.
real :: flux(20)
flux = 0
call accumulate(flux)
contains
  subroutine accumulate(sums)
    real :: sums(:)
    integer :: i
#ifdef FIXED
    !$omp target teams distribute parallel do map(tofrom: sums)
#else
    !$omp target teams distribute parallel do map(from: sums)
#endif
    do i = 1, size(sums)
      sums(i) = sums(i) + i ! error: unwritten-read sums
    end do
  end subroutine
end
