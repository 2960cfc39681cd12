// The program's own variadic functions, with full debug information.
// flags: -g
#include "check.h"
#include <stdarg.h>

typedef struct { long first, second, third; } Triple;

static double add_list(const char *kinds, va_list list) {
  double sum = 0;
  for (; *kinds; kinds++) {
    if (*kinds == 'i') sum += va_arg(list, int);
    if (*kinds == 'd') sum += va_arg(list, double);
    if (*kinds == 't') sum += va_arg(list, Triple).third;
  }
  return sum;
}

static double add_twice(const char *kinds, ...) {
  va_list list, copy;
  va_start(list, kinds);
  va_copy(copy, list);
  double sum = add_list(kinds, list) + add_list(kinds, copy);
  va_end(copy);
  va_end(list);
  return sum;
}

static double negate(const char *kinds, ...) { return -*kinds; }

int main(void) {
  double sums[4];
#pragma omp target parallel for map(from : sums)
  for (int i = 0; i < 4; i++)
    sums[i] = (i ? add_twice : negate)("itdi", i, (Triple){1, 2, 30}, 0.25, -100);
  CHECK(sums[0] == -'i');
  for (int i = 1; i < 4; i++) CHECK(sums[i] == 2 * (i + 30 + 0.25 - 100));
}
