// The loop runs one past the section.
int main(void) {
  int storage[33] = {0}, *a = storage, n = 32;
#ifdef FIXED
#pragma omp target teams distribute parallel for map(a[0 : n + 1])
#else
#pragma omp target teams distribute parallel for map(a[0 : n])
#endif
  for (int i = 0; i <= n; i++)
    a[i] = i; // error: out-of-bounds a
  return storage[32] != 32;
}
