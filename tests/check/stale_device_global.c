// A `declare target` variable keeps its initial value on the device.
#pragma omp declare target
int scale = 1;
#pragma omp end declare target
int main(void) {
  int result = 0;
  scale = 3;
#ifdef FIXED
#pragma omp target update to(scale)
#endif
#pragma omp target map(from : result)
  result = 10 * scale; // error: stale-on-device scale
  return result != 30;
}
