// Every predefined operator, on types of every size, against the same loop run serially.
// seeds: 1
#include "check.h"
#include <complex.h>

struct Results {
  signed char smallest;
  unsigned char bits;
  short largest;
  _Bool all, any;
  unsigned mask;
  long parity, difference;
  float least;
  double sum, product;
  double complex turns;
};

#define DECLARE(r)                                                                                 \
  __auto_type smallest = r.smallest; __auto_type bits = r.bits; __auto_type largest = r.largest;   \
  __auto_type all = r.all; __auto_type any = r.any; __auto_type mask = r.mask;                     \
  __auto_type parity = r.parity; __auto_type difference = r.difference;                            \
  __auto_type least = r.least; __auto_type sum = r.sum; __auto_type product = r.product;           \
  __auto_type turns = r.turns

static struct Results reduce(int offload, int size, int count) {
  struct Results first = {100, 1, -30000, 1, 0, ~0u, 5, 7, 1e9f, 0.5, 3, 2};
  DECLARE(first);
#pragma omp target teams distribute parallel for if (offload) num_teams(offload ? 3 : 1) thread_limit(size) \
    reduction(min : smallest, least) reduction(max : largest) reduction(| : bits) reduction(& : mask) \
    reduction(^ : parity) reduction(&& : all) reduction(|| : any) reduction(+ : sum, turns, difference) \
    reduction(* : product)
  for (int i = 0; i < count; i++) {
    if (i % 90 + 5 < smallest) smallest = i % 90 + 5;
    if (i + 2.5f < least) least = i + 2.5f;
    if (-i - 9 > largest) largest = -i - 9;
    bits |= 2 << i % 5;
    mask &= ~(1u << i % 29);
    parity ^= (long)i << 33;
    all = all && i != 1000;
    any = any || i == 77;
    sum += i * 0.25;
    turns += i * I;
    difference -= i;
    product *= i % 100 ? 1 : -2;
  }
  return (struct Results){smallest, bits, largest, all, any, mask, parity, difference, least, sum, product, turns};
}

int main(void) {
  int counts[] = {0, 5, 1101};
  for (int which = 0; which < 3; which++) {
    struct Results serial = reduce(0, 1, counts[which]);
    CHECK(serial.sum == 0.5 + counts[which] * (counts[which] - 1) / 8.0);
    CHECK(serial.largest == (counts[which] ? -9 : -30000) && serial.all == (which < 2));
    FOR_EACH_TEAM_SIZE(size) {
      DECLARE(reduce(1, size, counts[which]));
      CHECK(smallest == serial.smallest && largest == serial.largest && least == serial.least);
      CHECK(bits == serial.bits && mask == serial.mask && parity == serial.parity);
      CHECK(all == serial.all && any == serial.any && difference == serial.difference);
      CHECK(sum == serial.sum && product == serial.product && turns == serial.turns);
    }
  }
}
