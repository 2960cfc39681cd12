// Data moves only when a count passes between zero and one, or under `always`.
// devices: sim
#include "check.h"

static int on_device(int *element) {
  int value = -1;
#pragma omp target map(from : value) map(present, alloc : element[0 : 1])
  value = *element;
  return value;
}

int main(void) {
  int a[8] = {1};
#pragma omp target enter data map(to : a)
  a[0] = 2;
#pragma omp target enter data map(to : a[0 : 4])
  CHECK_EQUAL(on_device(a), 1);
#pragma omp target enter data map(always, to : a[0 : 1])
  CHECK_EQUAL(on_device(a), 2);

#pragma omp target map(tofrom : a)
  a[0] = 3, a[7] = 7;
  CHECK_EQUAL(a[0], 2);
#pragma omp target exit data map(from : a)
  CHECK_EQUAL(a[0], 2);
#pragma omp target exit data map(always, from : a[0 : 1])
  CHECK(a[0] == 3 && a[7] == 0);
#pragma omp target exit data map(from : a)
  CHECK(a[7] == 7 && !omp_target_is_present(a, 0));

  // One directive counts once, however many of its items share the storage.
  int *alias = a;
#pragma omp target enter data map(to : a[0 : 6], alias[4 : 4])
#pragma omp target exit data map(release : a[5 : 1])
  CHECK(!omp_target_is_present(a, 0));

  // `delete` ignores the count, and a section of length 0 names the whole mapping.
#pragma omp target enter data map(alloc : a)
#pragma omp target enter data map(alloc : a)
#pragma omp target exit data map(delete : alias[0 : 0])
  CHECK(!omp_target_is_present(a, 0));

  // Leaving or updating what is not there does nothing.
  a[0] = 4;
#pragma omp target exit data map(from : a)
#pragma omp target update from(a)
  CHECK_EQUAL(a[0], 4);
}
