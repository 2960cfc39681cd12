// `declare variant`, `dispatch` and `metadirective` choose by device, construct and condition.
#include "check.h"

static int side_on_gpu(void) { return 2; }
#pragma omp declare variant(side_on_gpu) match(device = {kind(nohost)})
static int side(void) { return 1; }

static int width(void) { return 1; }
#pragma omp begin declare variant match(device = {arch(nvptx, nvptx64)}, implementation = {extension(match_any)})
static int width(void) { return 32; }
#pragma omp end declare variant

static int place_in_parallel(void) { return 20; }
static int place_dispatched(void) { return 30; }
#pragma omp declare variant(place_in_parallel) match(construct = {parallel})
#pragma omp declare variant(place_dispatched) match(construct = {dispatch})
static int place(void) { return 10; }

static int count_threads(int wide) {
  int threads = 0;
#pragma omp metadirective when(user = {condition(wide)} : parallel num_threads(3) reduction(+ : threads))
  threads++;
  return threads;
}

int main(void) {
  int sides, widths, threads = 0, inside, dispatched, plain;
#pragma omp target map(from : sides, widths) map(threads)
  {
    sides = side();
    widths = width();
#pragma omp metadirective when(device = {kind(gpu)} : parallel num_threads(4) reduction(+ : threads)) otherwise(nothing)
    threads++;
  }
  CHECK(side() == 1 && width() == 1);
  CHECK_EQUAL(sides, wants_device() ? 2 : 1);
  CHECK(wants_gpu() ? widths == 32 && threads == 4 : widths + threads == 2);

#pragma omp parallel num_threads(1)
  inside = place();
#pragma omp dispatch
  dispatched = place();
#pragma omp dispatch novariants(inside == 20)
  plain = place();
  CHECK(place() == 10 && inside == 20 && dispatched == 30 && plain == 10);
  CHECK(count_threads(0) == 1 && count_threads(1) == 3);
}
