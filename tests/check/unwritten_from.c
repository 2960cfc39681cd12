// An array that is read and written is mapped only `from`.
int main(void) {
  float x[64], y[64];
  for (int i = 0; i < 64; i++) x[i] = y[i] = i;
#ifdef FIXED
#pragma omp target teams distribute parallel for map(to : x) map(tofrom : y)
#else
#pragma omp target teams distribute parallel for map(to : x) map(from : y)
#endif
  for (int i = 0; i < 64; i++)
    y[i] += 2 * x[i]; // error: unwritten-read y
  return y[10] != 30;
}
