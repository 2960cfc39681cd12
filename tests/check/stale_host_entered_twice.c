// Two entries and one exit leave a reference, so nothing comes back.
int main(void) {
  int a[4] = {0};
#pragma omp target enter data map(to : a)
#ifndef FIXED
#pragma omp target enter data map(to : a)
#endif
#pragma omp target
  a[0] = 1;
#pragma omp target exit data map(from : a)
  return a[0] != 1; // error: stale-on-host a
}
