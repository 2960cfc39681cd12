// A kernel rounds to the nearest and keeps subnormal numbers, whatever the host's thread has chosen.
// devices: sim
// not-cpu: its threads are the host's
// levels: -O2
#include "check.h"

#include <xmmintrin.h>

int main(int count, char **) {
  double three = 3 * count, tiny = 0x1p-1022 * count, results[2];
  unsigned usual = _mm_getcsr(), chosen = usual | _MM_ROUND_UP | _MM_FLUSH_ZERO_ON;
  _mm_setcsr(chosen);
#pragma omp target map(from : results)
  results[0] = 1 / three, results[1] = tiny / 2;
  CHECK_EQUAL(_mm_getcsr() & ~_MM_EXCEPT_MASK, chosen & ~_MM_EXCEPT_MASK);
  _mm_setcsr(usual);
  CHECK(results[0] == 0x1.5555555555555p-2 && results[1] == 0x1p-1023);
}
