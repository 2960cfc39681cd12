// A type that does not suit its clause is an error at the user's own words.
struct pair {
  int whole, bits : 3;
};

void types(int n, int *a, float z, struct pair s, int **rows, _Complex double c) {
#pragma omp parallel reduction(& : z) // error: `&` cannot reduce `z`, which is not an integer
  z++;
#pragma omp parallel reduction(+ : s) // error: `+` cannot reduce `s`, which needs a `declare reduction`
  s.whole++;
#pragma omp parallel reduction(+ : a) // error: list its elements, as in `a[:n]`
  a[0]++;
#pragma omp parallel reduction(max : c) // error: complex numbers have no order
  c = 1;
#pragma omp parallel for schedule(dynamic, s) // error: `s` must be an integer
  for (int i = 0; i < n; i++) a[i] = 0;
#pragma omp parallel for
  for (float q = 0; q < n; q++) a[0] = 0; // error: must be an integer, a pointer or an iterator
#pragma omp parallel for
  for (__int128 i = 0; i < n; i++) a[0] = 0; // error: more than 64 bits is not supported
#pragma omp target map(n, s.bits) // error: bit-field
  n++;
#pragma omp target map(n, rows[ : 2][ : 2]) // error: is not contiguous
  n++;
#pragma omp task depend(in : n + 1) // error: is not a variable or any other object
  n++;
#pragma omp simd safelen(n) // error: constant
  for (int i = 0; i < n; i++) a[i] = 0;
#pragma omp task detach(n) // error: `n` must be an `omp_event_handle_t`
  a[0]++;
}
