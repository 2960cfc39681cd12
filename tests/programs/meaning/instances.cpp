// A name in a template means in a construct what it means in each instance.
// flags: -std=c++23
// levels: -O2
#include "check.h"

struct Enumerator { enum { x = 3 }; };
struct Constant { static const int x = 4; };
struct Variable { static inline int x = 0; };
struct Other { static inline int x = 2; };
struct Member { int x = 6; };
struct Second { int x = 1; };
struct Lacking {};

template <class T> static int sum_of_four() {
  int sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < 4; i++) sum += T::x;
  return sum;
}

template <class Base> struct Derived : Base {
  using Base::x;
  int next() {
#pragma omp target map(x)
    x++;
    return x;
  }
};

template <class T, bool Has> static int if_it_has() {
  int found = -1;
#pragma omp target map(found)
  if constexpr (Has) found = T::x++;
  return found;
}

template <class... Bases> struct Many : Bases... {
  int sum() {
    int result;
#pragma omp target map(result)
    result = (Bases::x + ...);
    return result;
  }
};

int row[3] = {1, 2, 3}, total = 4;
template <int (&Row)[3], int &Total, int *Pointer> static void through_parameters() {
#pragma omp target
  Row[0] = Total++;
#pragma omp target map(Pointer[1 : 2])
  Pointer[2] = 9;
#pragma omp target parallel for reduction(+ : Total)
  for (int i = 0; i < 3; i++) Total += Row[i];
}

template <class T> struct NeverInstantiated : T {
  using T::i;
  void run() {
#pragma omp parallel for copyin(T::own)
    for (i = 0; i < T::count; i++) this->step();
  }
};

constexpr int length = 3;
constexpr const int &same_length = length;
static void constant_references() {
  constexpr const int &local = length;
  int size;
#pragma omp target map(size)
  size = sizeof(char[same_length][local]);
  CHECK_EQUAL(size, 9);
}

template <int *Pointer> static void through_constant_pointers(int &cell) {
  int *const local = &total;
#pragma omp target data map(cell, total)
#pragma omp target
  *Pointer = ++*local;
}

int main() {
  Variable::x = 5;
  CHECK(sum_of_four<Enumerator>() == 12 && sum_of_four<Constant>() == 16 && sum_of_four<Variable>() == 20);
  CHECK(Derived<Member>().next() == 7 && Derived<Variable>().next() == 6);
  CHECK((if_it_has<Variable, true>() == 6 && if_it_has<Lacking, false>() == -1 && Variable::x == 6));
  CHECK((Many<Member, Second>().sum() == 7 && Many<Variable, Other, Member>().sum() == 14));
  through_parameters<row, total, row>();
  CHECK(row[0] == 4 && row[2] == 9 && total == 19);
  constant_references();
  static int cell;
  through_constant_pointers<&cell>(cell);
  CHECK(cell == 20 && total == 20);
}
