// Deferred target regions are ordered among themselves and with host tasks.
#include "check.h"

__attribute__((noinline)) static void add_later(int *values, int count, int amount) {
#pragma omp target teams distribute parallel for nowait depend(inout : values[0]) map(values[ : count])
  for (int i = 0; i < count; i++) values[i] = 10 * values[i] + amount;
}

static void pipeline(void) {
  int values[16] = {0}, seen = 0;
#pragma omp task depend(out : values[0]) shared(values)
  values[15] = 1;
#pragma omp target enter data map(to : values) nowait depend(inout : values[0])
  add_later(values, 16, 2);
  add_later(values, 16, 3);
#pragma omp target update from(values) nowait depend(inout : values[0])
#pragma omp task depend(in : values[0]) shared(values, seen)
  seen = values[15];
  add_later(values, 16, 4);
#pragma omp target exit data map(from : values) nowait depend(inout : values[0])
#pragma omp taskwait
  CHECK(seen == 123 && values[15] == 1234 && values[0] == 234);
}

int main(void) {
  pipeline();
#pragma omp parallel num_threads(2)
#pragma omp single
  pipeline();
}
