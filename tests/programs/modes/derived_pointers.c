// Two names may lead to one array, though one is `restrict` or a `declare target link` variable.
// seeds: 3
#include "check.h"

enum { SIDE = 256, COUNT = 4 * SIDE };

static double linked[COUNT];
#pragma omp declare target link(linked)

static void mirror(double *restrict values, double *restrict out) {
  double *row = values;
#pragma omp target teams distribute map(values[ : COUNT], out[ : COUNT])
  for (int i = 0; i < 4; i++) {
#pragma omp parallel for
    for (int j = 0; j < SIDE; j++) values[i * SIDE + j] = j;
#pragma omp parallel for
    for (int j = 0; j < SIDE; j++) out[i * SIDE + j] = row[i * SIDE + SIDE - 1 - j];
  }
}

static void pair_up(double *restrict even) {
  double *odd = even + 1;
#pragma omp target teams distribute parallel for map(even[ : COUNT])
  for (int i = 0; i < COUNT; i += 2) even[i + 1] = 1, odd[i] += 2, even[i] = even[i + 1];
}

static void pair_up_linked(double *same) {
#pragma omp target teams distribute parallel for map(linked)
  for (int i = 0; i < COUNT; i += 2) linked[i] = 1, same[i] += 2, linked[i + 1] = linked[i];
}

int main(void) {
  static double values[COUNT], out[COUNT];
  mirror(values, out);
  pair_up(values);
  pair_up_linked(linked);
  for (int i = 0; i < COUNT; i++) CHECK(out[i] == SIDE - 1 - i % SIDE && values[i] == 3 && linked[i] == 3);
}
