// A device address is kept after its data region ends.
int main(void) {
  int storage[4] = {0}, *a = storage, *kept;
#ifdef FIXED
#pragma omp target data map(a[0 : 4])
#endif
  {
#pragma omp target data map(a[0 : 4]) use_device_ptr(a)
    kept = a;
#pragma omp target is_device_ptr(kept)
    kept[0] = 3; // error: use-after-unmap a
  }
  return storage[0] != 3;
}
