// Only the counter of the divided loop is private by itself.
int main(void) {
  int a[64][8] = {0}, i, j;
#ifdef FIXED
#pragma omp target parallel for private(j)
#else
#pragma omp target parallel for
#endif
  for (i = 0; i < 64; i++)
    for (j = 0; j < 8; j++) a[i][j & 7] = i; // error: data-race j
  return a[5][5] != 5;
}
