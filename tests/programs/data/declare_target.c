// `declare target` variables, and statics of one name in two files.
// files: parts/other_globals.c
#include "check.h"

#pragma omp declare target
static int counter = 10;
int table[4] = {1, 2, 3, 4};
#pragma omp end declare target

int linked[2] = {5, 6};
#pragma omp declare target link(linked)

static const double weights[2] = {0.5, 0.25};
int plain = 7;

int other_next(void);
static int next(void) { return ++counter; }
static int read_linked(void) { return linked[1]; }

int main(void) {
  int mine, other, sum;
#pragma omp target map(from : mine, other)
  {
    mine = next();
    other = other_next();
  }
  CHECK(mine == 11 && other == 104);
  CHECK_EQUAL(counter, wants_device() ? 10 : 11);
#pragma omp target update from(counter)
  CHECK_EQUAL(counter, 11);

  table[3] = 40;
  linked[1] = 60;
  plain = 8;
#pragma omp target update to(table[3 : 1])
#pragma omp target map(to : linked) map(from : sum)
  sum = table[3] + read_linked() + plain * weights[1];
  CHECK_EQUAL(sum, 102);
}
