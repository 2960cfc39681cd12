// The faulty access is in a function that the region calls.
static void clear(int *values, int count) {
  for (int i = 0; i < count; i++)
    values[i] = 0; // error: host-pointer cells
}
int main(void) {
  int storage[16] = {1}, *cells = storage;
#ifdef FIXED
#pragma omp target map(from : cells[0 : 16])
#else
#pragma omp target
#endif
  clear(cells, 16);
  return storage[0];
}
