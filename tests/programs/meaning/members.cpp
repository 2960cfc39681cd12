// A clause may list a bit-field, a member of a repeated base, or a static member through an object.
// flags: -std=c++20
// levels: -O1
#include "check.h"

struct Flags {
  int before : 3, count : 9;

  void reduce() {
#pragma omp parallel num_threads(3)
#pragma omp for reduction(+ : count)
    for (int i = 0; i < 5; i++) Flags::count++;
#pragma omp target teams distribute parallel for reduction(+ : count) num_teams(3)
    for (int i = 0; i < 70; i++) count++;
    CHECK(count == 76 && before == 1);
  }

  void copy() {
    int seen = 0;
#pragma omp parallel for firstprivate(count) lastprivate(count) num_threads(1)
    for (int i = 0; i < 2; i++) count -= 30;
#pragma omp task firstprivate(count) shared(seen)
    seen = ++count;
#pragma omp taskwait
#pragma omp target firstprivate(count) map(seen)
    seen += ++count;
    CHECK(seen == 34 && count == 16);
  }
};

struct Cell { int x = 1; };
struct Left : Cell {};
struct Right : Cell {};
struct Both : Left, Right {
  void keep_apart() {
    int seen;
#pragma omp parallel firstprivate(Left::x) num_threads(1)
    Left::x = 5, seen = Right::x;
    CHECK(seen == 1 && Left::x == 1);
#pragma omp parallel for reduction(+ : Left::x, Right::x)
    for (int i = 0; i < 3; i++) Left::x++, Right::x += 2;
#pragma omp target
    Left::x += Right::x++;
    CHECK(Left::x == 11 && Right::x == 8);
  }
};

struct Counter {
  static inline int total = 1, cells[4];
};

template <class T> static void through_an_object(T object, T *pointer) {
#pragma omp target map(object.total, pointer->cells[1 : 2])
  pointer->cells[2] = ++T::total;
}

int main() {
  Flags flags{1, 1};
  flags.reduce();
  flags.copy();
  auto [before, count] = flags;
  int sum;
#pragma omp target map(from : sum)
  sum = before + count;
  CHECK_EQUAL(sum, 17);

  Both().keep_apart();
  Counter counter;
  through_an_object(counter, &counter);
#pragma omp target map(counter.total)
  counter.total++;
  CHECK(Counter::total == 3 && Counter::cells[2] == 2);
}
