// An inner `map(from:)` copies nothing while the outer mapping remains.
int main(void) {
  int result[4] = {0}, seen;
#pragma omp target enter data map(to : result)
#ifdef FIXED
#pragma omp target map(always, from : result)
#else
#pragma omp target map(from : result)
#endif
  result[0] = 8;
  seen = result[0]; // error: stale-on-host result
#pragma omp target exit data map(release : result)
  return seen != 8;
}
