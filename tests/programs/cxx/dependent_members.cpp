// Members that only a template's instance knows.
// flags: -std=c++17
#include "check.h"
#include <math.h>

template <class T> struct Storage {
  T *data, *spare;
  int count : 8;
  static inline const T half_turn = acos(-1.0);

  static T read_half_turn() {
    T result;
#pragma omp target map(from : result)
    result = half_turn;
    return result;
  }
};

template <class T> struct Field : Storage<T> {
  using Storage<T>::spare;
  void raise() {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < this->count; i++) this->data[i] += spare[i];
  }
};

struct Model {
  static inline double table[4];
};

template <class M> static void fill() {
#pragma omp target teams distribute parallel for map(M::table)
  for (int i = 0; i < 4; i++) M::table[i] = i;
}

static void fetch(const Storage<double> &storage) {
#pragma omp target exit data map(from : storage)
}

int main() {
  fill<Model>();
  double cells[4] = {1, 1, 1, 1};
  Field<double> field = {{cells, Model::table, 4}};
#pragma omp target data map(cells, Model::table)
  field.raise();
  CHECK(cells[3] == 4 && Storage<double>::read_half_turn() == acos(-1.0));

  Storage<double> storage = {};
#pragma omp target enter data map(to : storage)
#pragma omp target
  storage.count = 42;
  fetch(storage);
  CHECK_EQUAL(storage.count, 42);
}
