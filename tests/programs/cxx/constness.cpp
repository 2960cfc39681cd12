// `const` limits what a name may do, and not what it points to or what other names do.
#include "check.h"

struct View {
  int length;
  double *data;
};

struct Managed {
  double *data;
};
#pragma omp declare mapper(Managed managed) map(managed, managed.data[ : 4])

struct Counter {
  mutable int hits;
};

static double storage[4];
static double *const fixed = storage;
static const Managed in_read_only_memory = {storage};

static void fill(const View &view, double value) {
#pragma omp target teams distribute parallel for map(from : view.data[ : view.length])
  for (int i = 0; i < 4; i++) view.data[i] = value * (i + 1);
}

static void divide(double *values, const double &pivot) {
#pragma omp parallel firstprivate(pivot) num_threads(1)
  for (int i = 0; i < 4; i++) values[i] /= pivot;
}

struct Greedy {
  int value = 1;
  Greedy() {}
  Greedy(Greedy &other) : value(other.value) {}
};

template <class... Objects> static void change_copies(Objects &...objects) {
#pragma omp target defaultmap(firstprivate : aggregate)
  ((objects.value += 10), ...);
}

int main() {
  fill({4, storage}, 2);
  divide(storage, storage[0]);
  CHECK(storage[0] == 1 && storage[3] == 4);
#pragma omp target map(fixed[ : 4])
  fixed[1] += 10;
#pragma omp target map(in_read_only_memory)
  in_read_only_memory.data[1] += 100;
  CHECK_EQUAL(storage[1], 112);

  const Counter counter = {0};
#pragma omp target map(counter)
  counter.hits++;
#pragma omp parallel firstprivate(counter) num_threads(1)
  counter.hits += 5;
  CHECK_EQUAL(counter.hits, 1);

  Greedy greedy;
  change_copies(greedy);
#pragma omp target firstprivate(greedy)
  CHECK(greedy.value++ == 1);
  CHECK_EQUAL(greedy.value, 1);

  // The lambda captures neither constant.
  const int count = 4;
  constexpr double half = 0.5;
  [] {
#pragma omp target teams distribute parallel for map(storage[ : count])
    for (int i = 0; i < count; i++) storage[i] = half;
#pragma omp taskloop
    for (int i = 0; i < count; i++) {
      static_assert(half < 1, "it is still a constant");
      storage[i] += half * i;
    }
  }();
  CHECK_EQUAL(storage[3], 2);
}
