// Inside `use_device_ptr`, the pointer is the device's.
int main(void) {
  int cells[4] = {1, 2, 3, 4}, *first = cells, seen;
#pragma omp target data map(to: first[0:4])
  {
#ifndef FIXED
#pragma omp target data use_device_ptr(first)
#endif
    seen = first[2]; // error: device-pointer first
  }
  return seen != 3;
}
