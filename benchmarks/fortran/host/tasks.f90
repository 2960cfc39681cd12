! Fibonacci numbers by recursive tasks with no cut-off, so that the cost of a task is all there is.
program main
  implicit none
  integer(8) :: result
  !$omp parallel
  !$omp single
  result = fibonacci(30)
  !$omp end single
  !$omp end parallel
  if (result /= 832040) error stop
contains
  recursive integer(8) function fibonacci(n) result(sum)
    integer, value :: n
    integer(8) :: first, second
    sum = n
    if (n < 2) return
    !$omp task shared(first)
    first = fibonacci(n - 1)
    !$omp end task
    !$omp task shared(second)
    second = fibonacci(n - 2)
    !$omp end task
    !$omp taskwait
    sum = first + second
  end function
end program
