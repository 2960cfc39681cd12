! The last outer iteration has no inner one, so the outer loop alone would give `last` no value.
subroutine pairs(last)
  !$omp parallel do collapse(2) lastprivate(last) ! error: Trip count must be computable
  do i = 1, 3
    do j = i + 1, 3
      last = 10 * i + j
    end do
  end do
end subroutine
