// A global is the region's own however it is reached: from a lambda, or by a name declared inside.
#include "check.h"
#include <algorithm>

double weights[3] = {3, 1, 2};
int level = 1;
namespace physics {
int steps = 5, cells[2] = {6, 7};
struct Limits {
  static inline int most = 8;
};
} // namespace physics

template <class T> struct Size {
  static inline int bytes = sizeof(T);
};

struct Part {
  int value;
};
struct Left : Part {};
struct Right : Part {};
struct Pair : Left, Right {
  void copy() {
#pragma omp target
    Right::value = Left::value;
  }
};

struct Counter {
  int count = 1;
  int private_count() {
    int seen = 0;
#pragma omp parallel num_threads(1) firstprivate(count)
    {
      [this] { count += 2; }();
      [=] { count += 3; }();
      seen = count;
    }
    return seen;
  }
};

int main() {
  static int calls;
  int order[3] = {0, 1, 2};
#pragma omp target map(calls)
  {
    std::sort(order, order + 3, [](int a, int b) { return weights[a] < weights[b]; });
    auto next = [=](int i) { return [i] { return calls++, weights[i] + 1; }(); };
    weights[0] = 10;
    weights[1] = next(0);
    [&, order]() mutable { weights[2] = order[0]; }();
  }
  CHECK(order[0] == 1 && order[2] == 0 && weights[1] == 11 && weights[2] == 1 && calls == 1);

#pragma omp parallel num_threads(1) firstprivate(level)
  level++, order[0] = [] { return level; }();
  CHECK(order[0] == 2 && level == 1);
  Counter counter;
  CHECK(counter.private_count() == 6 && counter.count == 1);

#pragma omp target
  {
    using physics::steps;
    namespace p = physics;
    using Bounds = p::Limits;
    order[0] = steps, order[1] = p::cells[0]++, order[2] = Bounds::most;
    using namespace physics;
#pragma omp parallel num_threads(1)
    cells[1] = steps;
  }
  CHECK(order[0] == 5 && order[1] == 6 && order[2] == 8 && physics::cells[0] == 7 && physics::cells[1] == 5);

  using T = char;
#pragma omp target
  {
    using T = long;
    order[0] = Size<T>::bytes;
  }
  Pair pair = {{3}, {0}};
  pair.copy();
  CHECK(order[0] == 8 && pair.Right::value == 3);
}
