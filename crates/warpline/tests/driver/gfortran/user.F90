! Uses all that Flang can of `library.f90`, which gfortran has built.
#define CHECK(condition) if (.not. (condition)) error stop __LINE__
program user
  use kinds
  use library
  use wrapper
  implicit none
  type(point) :: points(4)
  real :: plane(4, 2), weights(4)
  integer :: i

  CHECK(third == 1 / 3d0 .and. grid(2, 1) == 4 .and. unit**2 == -1 .and. long == wide)
  CHECK(origin%tag == 7 .and. origin%name == 'o' // achar(92) // achar(9) .and. points(1)%place(1) == -2)
  CHECK(all(table == [4, 5, 6]) .and. lbound(table, 1) == -1 .and. flag == 11)

  !$omp target teams distribute parallel do
  do i = 1, 4
    plane(i, :) = [i, 10 * i]
    weights(i) = real(i * grid(2, 0))
  end do
  CHECK(total(plane) == 2110 .and. total(plane(::2, :)) == 3044)
  CHECK(total(plane, weights=weights(4:1:-2)) == 48 .and. total(2, [unit, unit]) == (0, 2))

  points(2) = 7
  CHECK(all((points == origin) .eqv. [.false., .true., .false., .false.]))
  CHECK(label('<', points(::2), '>>') == "<a'b>>" .and. all(points%tag == [9, 7, 9, 3]))
  CHECK(count == 2 .and. outside(5_1) == 5 .and. outside('A', 'abc') == 68)
  CHECK(c_associated(apply(double), c_loc(table)))
  CHECK(table(1) == 12)
  print '(a)', 'all agree'
end program
