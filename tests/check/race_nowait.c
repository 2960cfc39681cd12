// The second loop reads what the first has not finished.
int main(void) {
  int a[128] = {0}, b[128];
#pragma omp target parallel map(from : b) num_threads(128)
  {
#ifdef FIXED
#pragma omp for
#else
#pragma omp for nowait
#endif
    for (int i = 0; i < 128; i++)
      a[i] = i;
#pragma omp for
    for (int i = 0; i < 128; i++)
      b[i] = a[i ^ 1]; // error: data-race a
  }
  return b[0] != 1;
}
