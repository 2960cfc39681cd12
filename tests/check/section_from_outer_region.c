// An implicit map finds only the half that the data region mapped.
int main(void) {
  int a[20] = {0};
#ifdef FIXED
#pragma omp target data map(a[0 : 20])
#else
#pragma omp target data map(a[0 : 10])
#endif
#pragma omp target
  for (int i = 0; i < 20; i++)
    a[i] = 1; // error: out-of-bounds a
  return a[19] != 1;
}
