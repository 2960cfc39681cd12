! Counters with a lower bound and a signed index, which each team may keep in shared memory.
! levels: -O2
program main
  integer(1) :: bytes(5000)
  integer :: whole(-128:127), wide(-200:200), expected(-128:127), i
  bytes = [(int(mod(i * i + i / 7, 256) - 128, 1), i = 1, size(bytes))]
  expected = [(count(bytes == i), i = -128, 127)]
  whole = 1
  wide = 0
  !$omp target teams distribute parallel do
  do i = 1, size(bytes)
    !$omp atomic update
    whole(bytes(i)) = whole(bytes(i)) + 1
    !$omp atomic update
    wide(bytes(i)) = wide(bytes(i)) + 2
  end do
  if (any(whole /= expected + 1) .or. any(wide(-128:127) /= 2 * expected)) error stop 1
  if (sum(wide) /= 2 * size(bytes)) error stop 2
  call add_again(wide(-130:))
  if (any(wide(-130:125) /= [0, 0, 2 * expected(:125)] + expected)) error stop 3
contains
  subroutine add_again(bins)
    integer :: bins(-128:), i
    !$omp target teams distribute parallel do map(to: bytes)
    do i = 1, size(bytes)
      !$omp atomic update
      bins(bytes(i)) = bins(bytes(i)) + 1
    end do
  end subroutine
end program
