// On the host, a mapped variable is its original, and only `always` copies between the two.
#include "check.h"

#pragma omp requires reverse_offload

int table[4] = {1, 2, 3, 4};
#pragma omp declare target enter(table)
int linked[2] = {5, 6};
#pragma omp declare target link(linked)
int calls;
#pragma omp declare target enter(calls) device_type(host)

static int host_only(int value) { return getenv("WARPLINE_DEVICE") && omp_is_initial_device() ? value : -1; }
#pragma omp declare target enter(host_only) device_type(host)

struct Row {
  int length;
  double *values;
};

int main(void) {
  int is_apart = 0, scalar = 1, array[100] = {0}, seen[4];
  double values[3] = {1, 2, 3}, *pointer = values;
  struct Row row = {3, values};
#pragma omp target map(is_apart) map(to : scalar, array, linked, row, row.values[:3]) map(from : seen)
  {
    is_apart = !omp_is_initial_device();
    array[1] = 10, array[2] = 20, table[3] = 40, linked[1] = 60, pointer[2] = 30, row.length = 2;
#pragma omp target device(ancestor : 1) map(scalar) map(always, to : array[2:1], table, linked)
    {
      scalar = host_only(array[2] + table[3] + linked[1]);
      array[50] = 7;
      calls++;
    }
    seen[0] = scalar, seen[1] = array[50];
#pragma omp target device(ancestor : 1) map(always, from : array[50:1])
    calls++;
    seen[2] = array[50];

    // The copy of a structure leaves its attached pointer alone, on each side.
#pragma omp target device(ancestor : 1) map(always, tofrom : row) map(always, to : pointer[2:1])
    row.length += pointer == row.values ? pointer[2] : -1;
    seen[3] = row.length + row.values[0];
  }
  CHECK_EQUAL(scalar, 120);
  CHECK_EQUAL(calls, 2);
  CHECK_EQUAL(array[1], is_apart ? 0 : 10);
  CHECK_EQUAL(seen[0], is_apart ? 1 : 120);
  CHECK_EQUAL(seen[1], is_apart ? 0 : 7);
  CHECK_EQUAL(seen[2], 7);
  CHECK_EQUAL(seen[3], 33);
  CHECK(row.values == values && row.length == 32 && values[2] == 30);

  // On the host itself, the region just runs.
#pragma omp target device(ancestor : 1) map(scalar)
  scalar = 3;
  CHECK_EQUAL(scalar, 3);
}
