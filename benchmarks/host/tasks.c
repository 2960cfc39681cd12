// Fibonacci numbers by recursive tasks with no cut-off, so that the cost of a task is all there is.

static long fibonacci(int n) {
  if (n < 2) return n;
  long first, second;
#pragma omp task shared(first)
  first = fibonacci(n - 1);
#pragma omp task shared(second)
  second = fibonacci(n - 2);
#pragma omp taskwait
  return first + second;
}

int main(void) {
  long result;
#pragma omp parallel
#pragma omp single
  result = fibonacci(32);
  return result != 2178309;
}
