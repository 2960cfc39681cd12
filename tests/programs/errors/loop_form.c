void doubling(int *a) {
#pragma omp parallel for
  for (int i = 1; i < 64; i *= 2) a[i] = 0; // error: loop
}
