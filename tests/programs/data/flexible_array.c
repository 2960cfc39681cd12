// A flexible array member shares the block of its structure.
#include "check.h"

struct Vector {
  int length;
  double values[];
};

int main(void) {
  struct Vector *v = calloc(1, sizeof *v + 4 * sizeof(double));
  v->length = 4;
#pragma omp target data map(v[:1], v->values[:4])
  {
#pragma omp target
    for (int i = 0; i < v->length; i++) v->values[i] = i;
#pragma omp target map(v->values[:4], v[:1])
    v->values[3] += v->length;
  }
  CHECK_EQUAL(v->values[3], 7);
  free(v);
}
