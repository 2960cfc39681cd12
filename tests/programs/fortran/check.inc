! CHECK names the line of each condition that fails, and `finish` then fails the program.
#define CHECK(condition) call check(condition, __LINE__)
module checks
  implicit none
  integer, private :: failures = 0
contains
  subroutine check(holds, line)
    logical, intent(in) :: holds
    integer, intent(in) :: line
    if (holds) return
    print '(a, i0)', 'failed at line ', line
    !$omp atomic
    failures = failures + 1
  end subroutine

  subroutine finish
    if (failures > 0) error stop 1
  end subroutine
end module
