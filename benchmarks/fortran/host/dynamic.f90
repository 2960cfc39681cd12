! Counts primes by trial division: uneven iterations in small dynamic chunks.
program main
  implicit none
  integer :: number, primes
  primes = 0
  !$omp parallel do schedule(dynamic, 8) reduction(+: primes)
  do number = 2, 2999999
    if (is_prime(number)) primes = primes + 1
  end do
  if (primes /= 216816) error stop
contains
  logical function is_prime(number)
    integer, intent(in) :: number
    integer :: divisor
    is_prime = .false.
    divisor = 2
    do while (divisor * divisor <= number)
      if (mod(number, divisor) == 0) return
      divisor = divisor + 1
    end do
    is_prime = .true.
  end function
end program
