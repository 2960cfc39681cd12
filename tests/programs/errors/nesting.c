void nested(int *a) {
#pragma omp parallel for
  for (int i = 0; i < 8; i++) {
#pragma omp barrier // error: cannot be closely nested
  }
#pragma omp target teams
#pragma omp for // error: cannot stand directly inside `teams`
  for (int i = 0; i < 8; i++) a[i] = 0;
}
