// A closure's references, pointers and `this` lead to device memory.
// seeds: 3
#include "check.h"
#include <functional>

template <class Body> void for_all(int count, Body body) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; i++) body(i);
}

struct Field {
  int offset = 100, cells[8] = {};
  void fill() {
#pragma omp target data map(this[ : 1])
    for_all(8, [this](int i) { cells[i] = offset + i; });
  }
};

int main() {
  int storage[8] = {}, *values = storage, scale = 2;
#pragma omp target data map(values[ : 8]) map(to : scale)
  {
    for_all(8, [=](int i) { values[i] = i * scale; });
    for_all(8, [values, &scale](int i) { values[i] += scale; });
  }
  CHECK(storage[0] == 2 && storage[7] == 16);

  Field field;
  field.fill();
  CHECK_EQUAL(field.cells[7], 107);

  auto offload = [&](auto start) {
    decltype(start) result = 0;
#pragma omp target map(result)
    result = [&] { return start * scale; }();
    return result;
  };
  CHECK(offload(4) == 8 && offload(0.25) == 0.5);

  // The serial code's closure, with its type erased, leads every thread to the one local.
  FOR_EACH_TEAM_SIZE(size) {
    int total = 0;
#pragma omp target thread_limit(size) map(total)
    {
      int local = 0;
      std::function<void(int)> add = [&local](int amount) { __atomic_fetch_add(&local, amount, __ATOMIC_RELAXED); };
#pragma omp parallel num_threads(size)
      add(2);
      total = local;
    }
    CHECK_EQUAL(total, 2 * size);
  }
}
