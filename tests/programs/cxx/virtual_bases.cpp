// The members of a virtual base, whose place only the virtual table tells.
#include "check.h"

struct Grid {
  int count = 4, row[4] = {0};
  double *values = nullptr;
  int twice() const { return 2 * count; }
};
struct Shaped : Grid {};

struct Left : virtual Shaped {
  int own = 5;
  void fill() {
#pragma omp target teams distribute parallel for map(values[:count]) map(from : row[1:2])
    for (int i = 0; i < count; i++) {
      this->values[i] = own + i;
      if (i == 1 || i == 2) row[i] = i;
    }
  }
  void shrink();
};
void Left::shrink() {
#pragma omp target
  count = values[0] - 2;
}

template <class T> struct Right : virtual Shaped {
  T padding[9] = {1};
  void grow() {
#pragma omp target
    count += padding[0];
  }
};
struct Both : Left, Right<long> {};

int main() {
  double values[4];
  Both both;
  both.values = values;
  both.fill();
  CHECK(values[0] == 5 && values[3] == 8 && both.row[2] == 2 && both.values == values);
#pragma omp target data map(values)
  both.shrink();
  CHECK_EQUAL(both.count, 3);
  both.grow();
  CHECK_EQUAL(both.count, 4);

  // A whole object that is mapped brings its table.
#pragma omp target
  both.own = both.twice() + both.count++;
  CHECK(both.own == 12 && both.count == 5);
}
