// One run reports every invalid directive, each at its own line.
void scale(float *a, int n) {
#pragma omp target teams distibute // error: did you mean `distribute`
  for (int i = 0; i < n; i++) a[i] *= 2;
#pragma omp parallel for collapse(1) collapse(1) // error: is repeated
  for (int i = 0; i < n; i++) a[i] *= 2;
#pragma omp target map(tofron : a[ : n]) // error: did you mean `tofrom`
  a[0] = 0;
}
