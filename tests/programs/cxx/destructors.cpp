// A device destroys its variables and static locals as the program ends, in the reverse order of their construction.
// devices: sim
// output: host: first at 0
// output: device: late at 2
// output: device: early at 1
// output: device: second at 15
// output: device: first at 7
#include "check.h"

struct Counter {
  const char *name;
  int count = 0;
  ~Counter() { printf("%s: %s at %d\n", omp_is_initial_device() ? "host" : "device", name, count); }
};

// It prints nothing, but a later destructor shows that it ran.
struct Adder {
  int amount = 0;
  ~Adder();
};

#pragma omp begin declare target
Counter first{"first"}, second{"second"};
Adder adders[2];
#pragma omp end declare target

Adder::~Adder() { second.count += amount; }

static void count_late() {
  static Counter late{"late"};
  late.count++;
}

static void count_early() {
  static Counter early{"early"};
  early.count++;
}

int main() {
#pragma omp target
  first.count = 7, adders[0].amount = 5, adders[1].amount = 10, count_early();
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 2; i++)
#pragma omp critical
    count_late();
}
