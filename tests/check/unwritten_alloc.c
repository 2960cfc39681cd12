// `alloc` comes first, so the later `to` finds the array present and copies nothing.
int main(void) {
  int a[4] = {1, 2, 3, 4}, first = 0;
#pragma omp target data map(alloc : a)
#ifdef FIXED
#pragma omp target map(always, to : a) map(from : first)
#else
#pragma omp target map(to : a) map(from : first)
#endif
  first = a[0]; // error: unwritten-read a
  return first != 1;
}
