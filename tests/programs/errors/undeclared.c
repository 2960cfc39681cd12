// An undeclared name in a clause gets the visible name that it is closest to.
enum { LANES = 4 };

void names(int *values, int rowLength) {
  int count = 0;
#pragma omp parallel private(cuont) // error: did you mean `count`
  count++;
#pragma omp target map(values[ : rowlength]) // error: did you mean `rowLength`
  values[0]++;
#pragma omp simd safelen(LANE) // error: did you mean `LANES`
  for (int i = 0; i < 8; i++) values[i]++;
#pragma omp parallel num_threads(threads) // error: use of undeclared identifier 'threads'
  values[0] = missing; // error: use of undeclared identifier 'missing'
}
