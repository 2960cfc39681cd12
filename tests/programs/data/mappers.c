// Members, pointer attachment and mappers.
#include "check.h"

struct Vector { int length; double *values; char spare[64]; };
struct Pair { struct Vector first, second; };
struct Link { struct Vector *vector; };

#pragma omp declare mapper(deep : struct Vector v) map(v, v.values[ : v.length])
#pragma omp declare mapper(struct Pair p) map(mapper(deep), tofrom : p.first, p.second)

int main(void) {
  double x[3] = {1, 2, 3}, y[2] = {10, 20};
  struct Vector v = {3, x};
#pragma omp target map(to : v.length) map(v.values[ : v.length])
  for (int i = 0; i < v.length; i++) v.values[i] *= 2;
  CHECK(x[2] == 6 && v.values == x);

#pragma omp target map(v, v.values[1 : 2])
  v.values[v.length = 1] = 5;
  CHECK(x[1] == 5 && v.length == 1 && v.values == x);
  v.length = 3;

  struct Link link = {&v}, *outer = &link;
#pragma omp target map(outer[ : 1], outer->vector[ : 1], outer->vector->values[ : 3])
  outer->vector->values[0] = 7;
  CHECK(x[0] == 7 && link.vector == &v && v.values == x);

  struct Pair pair = {{3, x}, {2, y}};
#pragma omp target
  pair.first.values[2] += pair.second.values[1];
  CHECK_EQUAL(x[2], 26);

  struct Vector both[2] = {{3, x}, {2, y}};
#pragma omp target map(mapper(deep), tofrom : both[0 : 2])
  for (int i = 0; i < 2; i++) both[i].values[1] = -1;
  CHECK(x[1] == -1 && y[1] == -1 && both[1].values == y);
}
