// A device shares no variable with the host, by whatever way its code is reached.
// files: own_copies/counter.cpp
#include "check.h"

#pragma omp begin declare target
// The other file defines these, and has no directive for `bump`.
extern int counter;
int bump(), calls();

int alive;
struct Tracked {
  int *place = &counter;
  Tracked() { alive++; }
  ~Tracked() { alive--; }
};
Tracked tracked;
inline Tracked merged;
const int limits[2] = {3, 4};
#pragma omp end declare target

Tracked only_on_host;

int through_pointer() { return counter += 100; }
#pragma omp declare target enter(through_pointer) indirect

struct Base {
  virtual int step() { return 0; }
};
struct Derived : Base {
  int step() override { return counter += 1000; }
};
int apply(int (*)()), step_of(Base *);

static int in_target() { return 1; }
#pragma omp declare variant(in_target) match(construct = {target})
static int place() { return 0; }
static int orphaned() { return place(); }

static int on_cpu_device() { return 1; }
#pragma omp declare variant(on_cpu_device) match(device = {kind(nohost, cpu)})
static int kind() { return 0; }

int main() {
  const int apart = wants_device();
  int (*volatile chosen)() = through_pointer;
  int (*function)() = chosen, seen[6], places[4];
  Derived object;
  counter = 50, calls();
#pragma omp target update to(limits)
#pragma omp target map(from : seen) map(to : object)
  {
    seen[0] = bump(), seen[1] = calls(), seen[2] = alive;
    seen[3] = *tracked.place + *merged.place + limits[1];
    seen[4] = apply(function), seen[5] = step_of(&object);
  }
  CHECK_EQUAL(seen[0], apart ? 6 : 51);
  CHECK_EQUAL(seen[1], apart ? 1 : 2);
  CHECK_EQUAL(seen[2], apart ? 2 : 3);
  CHECK_EQUAL(seen[3], 2 * seen[0] + 4);
  CHECK(seen[4] == seen[0] + 100 && seen[5] == seen[0] + 1100);
  CHECK(counter == (apart ? 50 : 1151) && alive == 3);
#pragma omp target update from(counter)
  CHECK_EQUAL(counter, seen[5]);

#pragma omp target teams distribute parallel for map(from : places) nowait
  for (int i = 0; i < 4; i++)
    places[i] = omp_is_initial_device() + 2 * orphaned() + 4 * kind() + 8 * omp_get_device_num();
#pragma omp taskwait
  for (int each : places) CHECK_EQUAL(each, !apart ? 1 : wants_gpu() ? 2 : 6);

  // What a region sets ends with it, on the host too.
#pragma omp target
  omp_set_max_active_levels(0), omp_set_schedule(omp_sched_guided, 9), omp_set_default_device(5);
  omp_sched_t schedule;
  int chunk;
  omp_get_schedule(&schedule, &chunk);
  CHECK(omp_get_max_active_levels() > 0 && chunk != 9 && omp_get_default_device() == 0);
  CHECK(omp_is_initial_device() && !orphaned() && !kind() && omp_get_device_num() == apart);
}
