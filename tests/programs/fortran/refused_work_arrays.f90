! The iterations of each of these loops would overwrite each other's values.
! files: parts/columns.f90
! flags: -fdo-concurrent-to-openmp=device
program refused_work_arrays
  use columns
  implicit none
  real :: a(100, 100), fixed(100), rows(100, 100), best
  real, allocatable :: work(:)
  integer :: i, j, at, lengths(100)
  type(state) :: s

  do concurrent (j = 1:100) ! error: use the same part of `work`
    work(:) = a(:, j)
    a(1, j) = work(lengths(j))
  end do
  do concurrent (j = 1:100) ! error: use the same part of `fixed`
    call reverse(a(:, j), fixed, 100)
  end do
  do concurrent (j = 1:100) ! error: use the same part of `work`
    if (a(1, j) > 0) call reverse_any(a(:lengths(j), j), work(:lengths(j)))
  end do
  do concurrent (j = 1:100) ! error: use the same part of `s`
    call reverse_in(s, j)
  end do
  do concurrent (j = 1:100) ! error: use the same part of `work`
    call total(a(:, j), work)
  end do
  do concurrent (i = 1:100, j = 1:100) ! error: use the same part of `rows`
    rows(:, j) = i
    a(i, j) = sum(rows(:, j))
  end do
  do concurrent (j = 1:100) ! error: use the same part of `best`
    if (a(1, j) > best) then
      best = a(1, j)
      at = j
    end if
  end do
  do concurrent (j = 1:100) ! error: has its own `scale`, which `scaled` would not see
    scale = j
    a(1, j) = scaled(2.0)
  end do
  do concurrent (j = 1:100) ! error: use the same part of `table`
    table = j
    a(1, j) = entry(j)
  end do
  do concurrent (j = 1:100) ! error: calls `next`, which is not pure
    a(1, j) = next()
  end do
  do concurrent (j = 1:100) ! error: may use the same part of `a`
    call clear(a(1, :), j)
  end do
end program
