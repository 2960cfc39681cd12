// A selector may use its function's parameters, and a score may be any constant.
#include "check.h"

enum { LOW, HIGH = 5 };

static int small(int n, const char *name, int (*ignored)(void)) { return 1; }
static int named(int n, const char *name, int (*ignored)(void)) { return 2; }
static int in_parallel(int n, const char *name, int (*ignored)(void)) { return 3; }
static int on_device(int n, const char *name, int (*ignored)(void)) { return 4; }

#pragma omp declare variant(small) match(user = {condition(score(LOW) : count < 10)})
__attribute__((noinline)) int kind(int count, const char *, int (*)(void));

#pragma omp declare variant(named) match(user = {condition(score(HIGH * 2) : name != NULL)})
#pragma omp declare variant(in_parallel) match(construct = {parallel}, user = {condition(n == 7)})
#pragma omp declare variant(on_device) match(device = {kind(gpu)}, user = {condition(n == 99)})
int kind(int n, const char *name, int (*)(void)) { return n > 100 ? 10 + kind(n - 100, name, 0) : 0; }

static void add_twice(int *total, int device) { *total += 2; }
#pragma omp declare variant(add_twice) match(target_device = {device_num(device), kind(gpu)})
static void add(int *total, int device) { *total += 1; }

// A caller's own names hide neither a selector's nor a variant's.
static int is_on = 1;
static int switched(void) { return 1; }
#pragma omp declare variant(switched) match(user = {condition(is_on)})
static int plain(void) { return 0; }
static int caller(int is_on, int switched) { return plain(); }

int main(void) {
  CHECK_EQUAL(caller(0, 0), 1);
  int n = 9, count = 1000;
  CHECK_EQUAL(kind(n++, 0, 0), 1);
  CHECK_EQUAL(kind(n++, 0, 0), 0);
  CHECK_EQUAL(n, 11);
  CHECK_EQUAL(kind(3, "both", 0), 2);
  CHECK_EQUAL(kind(count / 5 + 3, 0, 0), 21);
  CHECK_EQUAL(kind(7, 0, 0), 1);
#pragma omp parallel num_threads(2)
  CHECK(kind(7, 0, 0) == 3 && kind(8, 0, 0) == 1);
#pragma omp target map(n)
  n = kind(99, 0, 0);
  CHECK_EQUAL(n, wants_gpu() ? 4 : 0);

  int total = 0;
  add(&total, omp_get_initial_device());
  add(&total, 0);
  CHECK_EQUAL(total, wants_gpu() ? 3 : 2);
#pragma omp dispatch novariants(1)
  n = kind(1, 0, 0);
  CHECK_EQUAL(n, 0);

#pragma omp metadirective when(user = {condition(score(HIGH) : 1)} : nothing)                      \
    when(user = {condition(score(HIGH + 1) : 1)} : parallel num_threads(2))
  __atomic_fetch_add(&n, 1, __ATOMIC_RELAXED);
  CHECK_EQUAL(n, 2);
}
