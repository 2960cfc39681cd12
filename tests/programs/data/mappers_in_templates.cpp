// The mappers of members apply where only a template's instance knows the enclosing class.
#include "check.h"
#include <array>
#include <utility>

template <class T, class Work> void on_device(T &object, Work work) {
#pragma omp target map(object)
  work(object);
}

struct Vector {
  int length;
  double *values;
};
#pragma omp declare mapper(Vector v) map(v, v.values[:v.length])

struct Open {
  int flag : 1;
  Vector one, two[2][1];
  Vector *unmapped;
};

class Hidden {
  Vector own;
  Vector &elsewhere;

public:
  Hidden(Vector own, Vector &elsewhere) : own(own), elsewhere(elsewhere) {}
  double &first() { return own.values[0]; }
};

struct Inheriting : Open {
  std::pair<int, std::array<Vector, 2>> nested;
};

template <class T, class... Bases> struct Holder : Bases... {
  T held;
  void clear() {
#pragma omp target
    held.one.values[0] = 0;
  }
};

// Classes that have nothing to do with the mapper stay as they are.
template <class T> struct IsNumber : std::is_arithmetic<T>::type {
  int count;
};
extern "C" {
struct Outer {
  class Inner {
    Vector hidden;
  };
};
}

int main() {
  double values[8] = {0};
  Vector each[8], nowhere = {1, (double *)8};
  for (int i = 0; i < 8; i++) each[i] = {1, &values[i]};

  Open open = {0, each[0], {{each[1]}, {each[2]}}, &nowhere};
  on_device(open, [](Open &it) { it.one.values[0] = 1, it.two[1][0].values[0] = 2; });
  CHECK(values[0] == 1 && values[2] == 2 && open.one.values == values);

  Hidden hidden(each[3], nowhere);
  on_device(hidden, [](Hidden &it) { it.first() = 3; });
  CHECK_EQUAL(values[3], 3);

  Inheriting inheriting = {open, {0, {each[4], each[5]}}};
  on_device(inheriting, [](Inheriting &it) { it.nested.second[1].values[0] = ++it.one.values[0]; });
  CHECK(values[0] == 2 && values[5] == 2);

  Holder<Open, Hidden> holder = {hidden, open};
#pragma omp target
  holder.first() = holder.held.one.values[0] + 10;
  CHECK_EQUAL(values[3], 12);
  holder.clear();
  CHECK_EQUAL(values[0], 0);
}
