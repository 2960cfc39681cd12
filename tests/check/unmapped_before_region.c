// The data leaves the device one region too early.
int main(void) {
  int storage[8] = {0}, *a = storage;
#pragma omp target enter data map(to : a[0 : 8])
#ifndef FIXED
#pragma omp target exit data map(from : a[0 : 8])
#endif
#pragma omp target
  a[0] = 1; // error: use-after-unmap a
#ifdef FIXED
#pragma omp target exit data map(from : a[0 : 8])
#endif
  return storage[0] != 1;
}
