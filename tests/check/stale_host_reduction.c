// The reduction is on the inner construct only, so the target region's scalar is firstprivate.
int main(void) {
  double sum = 0;
#ifdef FIXED
#pragma omp target map(sum)
#else
#pragma omp target
#endif
#pragma omp teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < 100; i++) sum += i;
  return sum != 4950; // error: stale-on-host sum
}
