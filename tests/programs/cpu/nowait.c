// With no device a `nowait` region runs at once, unless it has to wait for a task or may wait for the host.
// devices: host
// not-cpu: there every such region is deferred
// levels: -O2
#include "check.h"

enum { COUNT = 10000 };
static int values[COUNT];

static void add(int amount) {
#pragma omp target teams distribute parallel for nowait depend(inout : values)
  for (int i = 0; i < COUNT; i++) values[i] = 2 * values[i] + amount;
}

int main(void) {
  add(1);
  CHECK_EQUAL(values[COUNT - 1], 1);

  omp_event_handle_t event;
#pragma omp task detach(event) depend(inout : values)
  values[0] = 5;
  add(2);
  CHECK_EQUAL(values[COUNT - 1], 1);
  omp_fulfill_event(event);
#pragma omp taskwait
  CHECK(values[0] == 12 && values[COUNT - 1] == 4);

  int go = 0;
#pragma omp target nowait map(go) depend(inout : values)
  for (int seen = 0; !seen;) {
#pragma omp atomic read
    seen = go;
  }
  add(3);
#pragma omp atomic write
  go = 1;
#pragma omp taskwait
  CHECK(values[0] == 27 && values[COUNT - 1] == 11);

  // One team keeps the iterations in order, however it was asked for.
  omp_set_num_teams(1);
#pragma omp target teams distribute
  for (int i = 1; i < COUNT; i++) values[i] = values[i - 1] + 1;
  CHECK_EQUAL(values[COUNT - 1], 27 + COUNT - 1);
}
