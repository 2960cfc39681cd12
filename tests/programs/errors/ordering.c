void ordering(int n, int *a) {
  int sum = 0, other = 0;
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
#pragma omp ordered // error: must stand in a loop with an `ordered` clause
    a[0]++;
  }
#pragma omp parallel for ordered(1)
  for (int i = 0; i < n; i++) {
#pragma omp ordered // error: needs an `ordered` clause without a number
    a[0]++;
  }
#pragma omp critical(queue)
#pragma omp critical(queue) // error: `critical(queue)` cannot stand inside itself
  a[0]++;
#pragma omp parallel for ordered(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
#pragma omp ordered depend(sink : j - 1, i) // error: must be for the counter `i`
#pragma omp ordered depend(source)
    }
#pragma omp parallel for ordered(1)
  for (int i = 0; i < n; i++) {
#pragma omp ordered doacross(sink : i - 1) // error: no iteration has a `source` dependence
  }
#pragma omp simd reduction(inscan, + : sum, other) // error: `other` is reduced with `inscan`, but `inclusive` lacks it
  for (int i = 0; i < n; i++) {
    sum += a[i];
#pragma omp scan inclusive(sum)
    a[i] = sum;
  }
#pragma omp simd reduction(inscan, + : sum)
  for (int i = 0; i < n; i++) {
    a[i] = sum;
#pragma omp scan exclusive(sum, other) // error: `other` is in `exclusive`, but in no `inscan` reduction
    sum += i;
  }
}
