// The update sends only half of the array.
int main(void) {
  int a[16], sum = 0;
  for (int i = 0; i < 16; i++) a[i] = 1;
#pragma omp target data map(alloc : a)
  {
#ifdef FIXED
#pragma omp target update to(a[0 : 16])
#else
#pragma omp target update to(a[0 : 8])
#endif
#pragma omp target map(sum)
    for (int i = 0; i < 16; i++)
      sum += a[i]; // error: unwritten-read a
  }
  return sum != 16;
}
