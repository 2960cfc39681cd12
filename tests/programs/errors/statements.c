void statements(int n, int *a) {
  int i;
#pragma omp atomic
  a[0] = n; // error: not of a form that the `atomic` directive takes
#pragma omp for collapse(2)
  for (i = 0; i < n; i++) a[i] = 0; // error: needs exactly one more loop
  if (n)
#pragma omp barrier // error: cannot be the body
#pragma omp simd
  for (i = 0; i < n; i++)
    if (a[i]) break; // error: `break` cannot leave a loop of `simd`
#pragma omp target
  return; // error: `return` cannot leave `target`
#pragma omp parallel reduction(join : n) // error: no `declare reduction` named `join`
  ;
#pragma omp target data map(n) default(shared) // error: is not supported
  ;
}
