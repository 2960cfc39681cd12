// The iterations of an inner `loop` run on several threads, so one may not read what another writes.
int main(void) {
  static int a[8][64], b[8][64];
#pragma omp target teams loop map(tofrom : a, b)
  for (int i = 0; i < 8; i++)
#pragma omp loop
    for (int j = 1; j < 64; j++)
#ifdef FIXED
      a[i][j] = b[i][j - 1] + 1;
#else
      a[i][j] = a[i][j - 1] + 1; // error: data-race a
#endif
  return a[7][63] != 1;
}
