// A default mapper applies wherever an object of its type lies inside what is mapped.
#include "check.h"

template <class T> struct Vector {
  int length;
  T *data;
#pragma omp declare mapper(Vector vector) map(vector, vector.data[ : vector.length])
  void twice() {
#pragma omp target
    for (int i = 0; i < length; i++) data[i] *= 2;
  }
};

struct Pair {
  Vector<int> sides[2];
};

struct Inherited : Pair {};

struct Scaled {
  Pair pair;
  int *factor;
};
#pragma omp declare mapper(Scaled scaled) map(scaled, scaled.factor[ : 1])

struct Solver {
  int padding;
  Inherited state;
  void step() {
#pragma omp target
    state.sides[1].data[2] += 1;
  }
};

class Closed {
  long padding = 0;
  Vector<int> cells;

public:
  explicit Closed(Vector<int> cells) : cells(cells) {}
  int &at(int index) { return cells.data[index]; }
};

struct Hiding : Closed {
  Vector<int> cells;
};

int main() {
  int left[3] = {}, right[3] = {0, 0, 1}, factor = 10;
  Pair pair = {{{3, left}, {3, right}}};
  pair.sides[1].twice();
  Solver solver = {0, {pair}}, *pointer = &solver;
  solver.step();
#pragma omp target map(pointer->state)
  pointer->state.sides[1].data[2] += 4;
  Scaled scaled = {pair, &factor};
#pragma omp target map(scaled)
  scaled.pair.sides[1].data[2] *= *scaled.factor;
  CHECK_EQUAL(right[2], 70);

  Hiding hiding = {Closed(pair.sides[0]), pair.sides[1]};
#pragma omp target map(hiding)
  hiding.at(1) = hiding.cells.data[2]++;
  CHECK(left[1] == 70 && right[2] == 71);
}
