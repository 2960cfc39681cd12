// Mapping a structure does not map what its member points at.
struct vector {
  int length;
  double *values;
};
int main(void) {
  double storage[8] = {0};
  struct vector v = {8, storage};
#ifdef FIXED
#pragma omp target map(to : v) map(v.values[0 : 8])
#else
#pragma omp target map(to : v)
#endif
  for (int i = 0; i < v.length; i++)
    v.values[i] = i; // error: host-pointer v
  return storage[7] != 7;
}
