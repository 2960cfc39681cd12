/* Empty regions whose iterations hold a loop, of one round. The compiler cannot tell that they are
 * short, so each wakes the other cores. */

#define WORK(count) \
  for (int round = 0; round <= count >> 30; round++) count += 1 + round
#include "empty.c"
