! An assumed-shape argument starts at 1 unless it says otherwise.
real :: levels(0:15)
call fill(levels)
contains
  subroutine fill(height)
#ifdef FIXED
    real :: height(0:)
#else
    real :: height(:)
#endif
    integer :: k
    !$omp target teams distribute parallel do map(from: height)
    do k = 0, 15
      height(k) = 10 * k ! error: out-of-bounds height
    end do
  end subroutine
end
