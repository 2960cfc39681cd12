! `stop` in a kernel ends the program, with its code and its line.
! levels: -O2
! devices: sim
! not-cpu: there the host's routine stops the program, and gives no line
! generic: no
! status: 42
! output: last words
program main
  integer :: i, n
  n = 100 + command_argument_count()
  !$omp target teams distribute parallel do
  do i = 1, n
    if (i == 200) stop 'never'
    if (i == 37) print *, 'last words'
    if (i == 37) error stop i + 5 ! stderr: ERROR STOP 42
  end do
end program
