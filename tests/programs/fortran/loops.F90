! Loops, private copies and reductions in kernels.
! flags: -fdo-concurrent-to-openmp=device
#include "check.inc"
module work
  use checks
  implicit none
  type extreme
    real :: value
    integer :: at
  end type
contains
  subroutine privates(n, seed)
    integer, intent(in) :: n
    integer :: seed(:), i, k, last, fixed(3), automatic(n), sums(40)
    integer, allocatable :: heap(:)
    allocate(heap(2:3), source=6)
    !$omp target teams distribute parallel do private(fixed, automatic) firstprivate(heap) map(from: sums)
    do i = 1, 40
      fixed = i
      do k = 1, n
        automatic(k) = k * i
      end do
      sums(i) = fixed(2) + automatic(n) + heap(3)
    end do
    CHECK(all(sums == [(i + n * i + 6, i = 1, 40)]))

    fixed = 1
    !$omp target firstprivate(fixed, seed, heap) private(automatic) map(from: last)
    automatic(n) = 100
    last = automatic(n) + fixed(3) + seed(2) + heap(2)
    fixed(3) = 0
    seed(2) = 0
    heap(2) = 0
    !$omp end target
    CHECK(last == 109 .and. fixed(3) == 1 .and. seed(2) == 2 .and. heap(2) == 6)
  end subroutine

  subroutine histogram(bins)
    integer :: bins(:), i
    !$omp target teams distribute parallel do reduction(+: bins)
    do i = 1, 100
      bins(mod(i, size(bins)) + 1) = bins(mod(i, size(bins)) + 1) + 1
    end do
  end subroutine

  ! `max` would raise any element outside its section from minus infinity.
  subroutine sections(k)
    integer, intent(in) :: k
    integer :: i, j, sums(3, 8), long(4000)
    real :: peaks(4), lowest
    complex :: pair(2)
    lowest = transfer(int(z'ff800000'), lowest)
    peaks = lowest; sums = 1; long = 1; pair = 0
    !$omp target teams distribute parallel do map(peaks) reduction(max: peaks(k:k + 1))
    do i = 1, 50
      peaks(k) = max(peaks(k), real(i))
    end do
    !$omp parallel do reduction(max: peaks(3:k + 1)) reduction(+: pair(k:))
    do i = 1, 9
      peaks(3) = max(peaks(3), real(i))
      pair(2) = pair(2) + (0, 1)
    end do
    CHECK(all(peaks == [lowest, 50., 9., lowest]) .and. all(pair == [(0, 0), (0, 9)]))

    !$omp target teams distribute
    do j = 1, 8
      !$omp parallel do reduction(+: sums(:, j))
      do i = 1, 30
        sums(mod(i, 3) + 1, j) = sums(mod(i, 3) + 1, j) + j
      end do
    end do
    CHECK(all(sums == spread([(1 + 10 * j, j = 1, 8)], 1, 3)))

    !$omp target data map(long(2000:2001))
    !$omp target
    !$omp teams distribute reduction(+: long(2000:2001)) num_teams(3)
    do i = 1, 10
      long(2001) = long(2001) + i
    end do
    !$omp end target
    !$omp end target data
    CHECK(long(2001) == 56 .and. sum(long) == 4055)
  end subroutine
end module

program loops
  use work
  use omp_lib
  implicit none
  integer, parameter :: n = 70
  integer :: i, j, total, least, bits, bins(5), seed(4), teams, count
  integer(8) :: wide
  integer(1) :: tiny
  real(8) :: a(n, 12), rows(12), most, moments(2)
  complex(8) :: z
  logical :: every, is_parallel

  total = 1; least = 99; bits = 0; most = -1; z = 0; every = .true.; moments = 0; wide = 1
  !$omp target teams distribute parallel do simd reduction(+: total, z, moments) reduction(min: least) &
  !$omp& reduction(ieor: bits) reduction(max: most) reduction(.and.: every) reduction(*: wide)
  do i = n, 3, -2
    total = total + i
    z = z + cmplx(1, i, 8)
    moments = moments + [1, i]
    least = min(least, i)
    bits = ieor(bits, i)
    most = max(most, dble(i))
    every = every .and. i /= 10
    wide = wide * 2
  end do
  CHECK(total == 1259 .and. z == (34, 1258) .and. all(moments == [34, 1258]) .and. least == 4)
  CHECK(bits == 2 .and. most == 70 .and. .not. every .and. wide == 2_8**34)

  !$omp target teams distribute map(from: a, rows) private(most)
  do j = 1, 12
    most = 0
    !$omp parallel do reduction(+: most) schedule(dynamic, 3)
    do i = 1, n
      a(i, j) = i * j
      most = most + a(i, j)
    end do
    rows(j) = most
  end do
  CHECK(all(rows == [(j * 2485, j = 1, 12)]))

  !$omp target teams loop private(most)
  do j = 1, 12
    most = 0
    !$omp loop reduction(max: most)
    do i = 1, n
      most = max(most, a(i, j))
    end do
    rows(j) = most
  end do
  CHECK(all(rows == [(j * n, j = 1, 12)]))

  !$omp target map(from: count, rows)
  !$omp loop
  do i = 1, 12, 5
    rows(i) = 0
  end do
  count = i
  !$omp end target
  CHECK(count == 16)

  ! The bound is the device's.
  count = 2
  total = 0
  !$omp target data map(to: count)
  !$omp target map(count)
  count = 5
  !$omp end target
  !$omp target teams distribute parallel do map(count) reduction(+: total)
  do tiny = 1, count
    total = total + tiny
  end do
  !$omp end target data
  CHECK(total == 15)

  do i = 1, 2
    is_parallel = i == 1
    !$omp target teams num_teams(3) if(teams: is_parallel) map(from: teams)
    if (omp_get_team_num() == 0) teams = omp_get_num_teams()
    !$omp end target teams
    CHECK(teams == merge(3, 1, is_parallel))
  end do

  total = 0; most = 0; z = 0
  !$omp target parallel num_threads(8) map(total, most, z, bins, count) private(i)
  !$omp single
  count = 0
  !$omp end single
  !$omp do
  do j = 1, 5
    !$omp atomic capture
    count = count + 1
    i = count
    !$omp end atomic
    bins(i) = i
    !$omp atomic
    most = max(most, dble(j))
    !$omp atomic
    z = z + (1, 2)
    !$omp critical
    total = total + j
    !$omp end critical
  end do
  !$omp end target parallel
  CHECK(all(bins == [1, 2, 3, 4, 5]) .and. most == 5 .and. z == (5, 10) .and. total == 15)

  wide = 0; count = 0
  do concurrent (i = 1:n:3, j = 1:12) reduce(+: wide)
    most = a(i, j)
    wide = wide + j
    if (i == 7 .and. j == 11) count = int(most)
    a(i, j) = -most
  end do
  CHECK(a(4, 5) == -20 .and. a(5, 5) == 25 .and. wide == 24 * 78 .and. count == 77)
  do count = 1, 0, -1
    z = (1, 1); total = 5
    do concurrent (i = 3:2 + count, j = 2:2) shared(total)
      total = total + i * j
      z = cmplx(total, i, 8)
    end do
    CHECK(total == 5 + 6 * count .and. z == merge((11, 3), (1, 1), count == 1))
  end do

  seed = [9, 0, 2, 0]
  call privates(4, seed(::2))
  call histogram(bins)
  CHECK(all(bins == [21, 22, 23, 24, 25]))
  
  !$omp target teams distribute parallel do reduction(+: bins(2:3))
  do i = 1, 10
    bins(3) = bins(3) + 1
  end do
  CHECK(all(bins == [21, 22, 33, 24, 25]))
  call sections(2)
  call finish
end program
