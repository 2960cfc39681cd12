// The host's threads have as much stack for a region as a GPU's, and an overflow is reported at the directive.
// devices: host
// levels: -O2
// status: 1
// output: all of these fit
#include "check.h"

enum { MANY = 3000000 };

__attribute__((noinline)) static long descend(long depth) {
  volatile char cells[100];
  cells[depth % 100] = 1;
  return depth ? descend(depth - 1) + cells[depth % 100] : 0;
}

__attribute__((noinline)) static long ends(long length) {
  volatile double cells[length];
  cells[0] = 1, cells[length - 1] = 2;
  return cells[0] + cells[length - 1];
}

static void at_exit(void) { CHECK(!"an overflow runs no handler"); }

int main(int count, char **) {
  long total = 0, length = MANY * count;
#pragma omp target teams distribute parallel for reduction(+ : total)
  for (int i = 0; i < 2; i++) total += descend(100000) + ends(length);
  CHECK_EQUAL(total, 200006);

  // These keep libomp's threads.
#pragma omp target parallel num_threads(2) map(total)
#pragma omp task
#pragma omp atomic
  total += ends(length);
#pragma omp target map(total) nowait
  total += ends(length);
#pragma omp taskwait
  CHECK_EQUAL(total, 200015);

  char *marks = calloc(4 * length, 1);
#pragma omp target teams distribute parallel for reduction(| : marks[:4 * length]) num_teams(1) num_threads(2)
  for (int i = 0; i < 1000; i++) marks[7 * i] |= 1;
  CHECK(marks[6993] == 1 && marks[6994] == 0);
  puts("all of these fit");

  atexit(at_exit);
#pragma omp target parallel num_threads(2) // stderr: stack overflow
  if (omp_get_thread_num() == 1) ends(100 * length);
}
