// The host changes an array inside its data region.
int main(void) {
  int a[8] = {0}, seen = 0;
#pragma omp target data map(to : a)
  {
    a[3] = 42;
#ifdef FIXED
#pragma omp target update to(a)
#endif
#pragma omp target map(from : seen)
    seen = a[3]; // error: stale-on-device a
  }
  return seen != 42;
}
