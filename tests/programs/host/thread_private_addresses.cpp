// Each thread initialises its threadprivate copy, and the address of that is no constant.
#include "check.h"

static int next_seed() {
  static int seeds;
  return __atomic_add_fetch(&seeds, 1, __ATOMIC_RELAXED);
}

static int before, *pointer = &before, seed = next_seed(), counts[1], (*after)() = next_seed;
double cells[4];
#pragma omp threadprivate(seed, counts, cells)

struct Aligned {
  alignas(64) static int slot;
#pragma omp threadprivate(slot)
};
alignas(64) int Aligned::slot = 3;

static double *own_cells() {
  extern double cells[4];
  return cells;
}

int main() {
  int *const primary = counts, seeds = 0;
#pragma omp parallel num_threads(3) reduction(+ : seeds)
  {
    struct {
      double *first;
      int length;
    } view = {cells, 4};
    CHECK(view.first == own_cells() && Aligned::slot++ == 3);
    seeds += seed;
#pragma omp atomic
    primary[0]++;
#pragma omp atomic
    before++;
  }
  CHECK(counts[0] == 3 && seeds == 1 + 2 + 3 && *pointer == 3 && after == next_seed);
}
