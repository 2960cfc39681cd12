int own, own_array[4];
#pragma omp threadprivate(own, own_array)

void items(int n, int *a) {
  int i, j, x = 0;
#pragma omp parallel private(own) // error: `own` is threadprivate, so it cannot be in `private`
  own++;
#pragma omp target map(own_array[ : 2]) // error: `own_array` is threadprivate, so it cannot be in `map`
  n++;
#pragma omp parallel for shared(i) // error: `i` is a loop's counter, so it cannot be in `shared`
  for (i = 0; i < n; i++) a[i] = 0;
#pragma omp parallel for collapse(2) reduction(+ : j) // error: `j` is a loop's counter, so it cannot be in `reduction`
  for (i = 0; i < n; i++)
    for (j = 0; j < n; j++) a[i] = 0;
#pragma omp parallel
#pragma omp single copyprivate(x) // error: `x` is shared, so it cannot be in `copyprivate`
  x++;
}
