// What each map type copies, and when reference counts hold a copy back.
// devices: sim
#include "check.h"

static int present(const void *address) {
  return omp_target_is_present(address, omp_get_default_device());
}

static void directions(void) {
  int to = 1, from = 2, both = 3, alloc = 4, on_host = 1;
#pragma omp target map(to : to) map(from : from, on_host) map(both) map(alloc : alloc)
  {
    from = to + both;
    to = both = alloc = 9;
    on_host = omp_is_initial_device();
  }
  CHECK(!on_host && to == 1 && from == 4 && both == 9 && alloc == 4);
}

static void reference_counts(void) {
  int a[2] = {1, 2};
#pragma omp target enter data map(to : a)
#pragma omp target enter data map(to : a)
  a[0] = 100;
#pragma omp target
  a[1] += a[0];
#pragma omp target exit data map(from : a)
  CHECK(present(a) && a[1] == 2);
#pragma omp target exit data map(from : a)
  CHECK(!present(a) && a[0] == 1 && a[1] == 3);

#pragma omp target enter data map(alloc : a)
#pragma omp target enter data map(alloc : a)
#pragma omp target exit data map(delete : a)
  CHECK(!present(a));
}

static void always_and_update(void) {
  int a[8] = {0};
#pragma omp target data map(to : a)
  {
    a[0] = 5;
#pragma omp target map(always, to : a[0 : 1])
    for (int i = 1; i < 8; i++) a[i] = a[0] + i;
#pragma omp target update from(a[1 : 3 : 2])
    CHECK(a[1] == 6 && a[2] == 0 && a[3] == 8 && a[5] == 10 && a[7] == 0);
#pragma omp target update from(a[6 :]) if (0)
    CHECK_EQUAL(a[7], 0);
  }
}

static void implicit_rules(void) {
  int scalar = 1, array[2] = {1, 1}, storage[2] = {1, 1}, *pointer = storage;
  struct { int member; } record = {1};
#pragma omp target data map(storage)
#pragma omp target
  scalar = array[1] = pointer[1] = record.member = 2;
  CHECK(scalar == 1 && array[1] == 2 && storage[1] == 2 && record.member == 2);
#pragma omp target defaultmap(tofrom : scalar) defaultmap(firstprivate : aggregate)
  scalar = array[1] = 3;
  CHECK(scalar == 3 && array[1] == 2);
}

static void false_condition_stays_on_the_host(int offload) {
  int on_host = 0, copy = 1;
#pragma omp target if (offload) map(from : on_host)
  on_host = omp_is_initial_device() + copy++ - 1;
  CHECK(on_host == !offload && copy == 1);
}

int main(void) {
  directions();
  reference_counts();
  always_and_update();
  implicit_rules();
  false_condition_stays_on_the_host(0);
  false_condition_stays_on_the_host(1);
}
