void fill(int *a, int value) {
#pragma omp parallel for default(none) shared(a)
  for (int i = 0; i < 8; i++) a[i] = value; // error: value
}
