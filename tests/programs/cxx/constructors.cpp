// A `declare target` global is constructed once on the device, in order, before any region. A static
// local is constructed once, though all threads race for it.
// devices: sim
// seeds: 3
#include "check.h"

#pragma omp begin declare target
int constructed;

struct Probe {
  int order = ++constructed, is_on_device = !omp_is_initial_device();
  int *own = &order, *heap;
  explicit Probe(int value) : heap(new int(value)) {}
};

Probe first(10), rest[2] = {Probe(*first.heap + 1), Probe(12)};
int derived = 100 * rest[1].order;
#pragma omp end declare target

static const Probe &lazy(int value) {
  static Probe probe(value);
  return probe;
}

int main() {
  for (int round = 0; round < 2; round++) {
#pragma omp target
    {
      CHECK(constructed == 3 && derived == 300 + round && first.is_on_device && first.own == &first.order);
      CHECK(first.order == 1 && rest[0].order == 2 && *rest[0].heap == 11 && *rest[1].own == 3);
      derived++;
    }
  }
#pragma omp target teams num_teams(2) thread_limit(96)
#pragma omp parallel
  CHECK(lazy(42).order == 4 && *lazy(43).heap == 42 && constructed == 4);
  CHECK(constructed == 3 && derived == 300 && !first.is_on_device);
}
