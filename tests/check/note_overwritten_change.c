// The copy at the region's end undoes what the host did.
int main(void) {
  int a[4] = {0};
#pragma omp target data map(a)
  {
    a[0] = 1; // note: overwritten-change a
#ifdef FIXED
#pragma omp target update to(a)
#endif
  }
}
