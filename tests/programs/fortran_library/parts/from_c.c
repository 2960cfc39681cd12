/* The half of with_c.f90 that is C. */
#include <omp.h>

double halved(double x);

int is_on_device(void) { return !omp_is_initial_device(); }

/* Works on the copy that Fortran has mapped, and calls Fortran from its kernel. */
void halve_all(double *values, int count) {
#pragma omp target teams distribute parallel for map(present, alloc: values[:count])
  for (int i = 0; i < count; i++) values[i] = halved(values[i]);
}
