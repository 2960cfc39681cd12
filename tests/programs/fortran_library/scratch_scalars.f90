! A loop's scalars that no clause names are each thread's own, where a program without races cannot tell.
! levels: -O2
! files: parts/column.f90
! seeds: 2
program main
  use columns
  implicit none
  real(8) :: a(300, 4), square
  integer :: i, k, last, count, seen(20), turn
  a = spread([(i, i = 1, 300)], 2, 4)
  !$omp target teams distribute parallel do simd
  do i = 1, 300
    do k = 1, size(a, 2)
      square = a(i, k)**2
      last = k
      a(i, k) = square + erf(0 * square)
    end do
    a(i, last) = -a(i, last)
  end do
  if (any(a(:, 4) /= [(-i * i, i = 1, 300)]) .or. any(a(:, 1) /= -a(:, 4))) error stop 1

  ! Another file's procedure cannot tell either, if each iteration starts by assigning them.
  a = 0
  !$omp target teams distribute
  do k = 1, 4
    last = k
    if (k > 2) then
      count = 10
    else
      count = 20
    end if
    !$omp parallel do
    do i = 1, count
      call raise(a(:, last), i)
    end do
  end do
  !$omp target teams distribute parallel do
  do i = 1, 300
    last = 301 - i
    call raise(a(:, 1), last)
  end do
  if (any(sum(a, 1) /= [320, 20, 10, 10]) .or. any(a(21:, 1) /= 1)) error stop 4

  ! One thread carries its value from one iteration to the next.
  count = 5
  !$omp target parallel do num_threads(1) map(from: seen)
  do i = 1, 20
    count = count + 1
    seen(i) = count
  end do
  if (any(seen /= [(5 + i, i = 1, 20)])) error stop 2

  ! Threads that take turns still share it.
  turn = 0
  !$omp target parallel do num_threads(4) map(from: seen)
  do i = 1, 20
    !$omp critical
    turn = turn + 1
    seen(i) = turn
    !$omp end critical
  end do
  if (sum(seen) /= 210) error stop 3
end program
