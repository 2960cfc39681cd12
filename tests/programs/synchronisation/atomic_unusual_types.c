// `atomic` on types and operators that have no instruction: 16 bytes wide, complex, a pointer, a shift.
// seeds: 3
#include "check.h"
#include <complex.h>

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    struct {
      __int128 wide;
      double complex pair;
      float complex small_pair;
      _Float16 half;
      _Bool parity;
      unsigned long shifted, divided;
      short rounded;
      long distance;
    } x = {.shifted = 1, .divided = 1ul << 63};
    int stride = size < 96 ? 1 : size / 30, count = (size + stride - 1) / stride;
#pragma omp target thread_limit(size)
    {
      int cells[100], *pointer = cells;
#pragma omp parallel num_threads(size)
      if (omp_get_thread_num() % stride == 0) {
#pragma omp atomic
        x.wide += 1ul << 63;
#pragma omp atomic
        x.pair += 1 + 2 * I;
#pragma omp atomic
        x.small_pair -= 1 + 2 * I;
#pragma omp atomic
        x.half += 2;
#pragma omp atomic
        x.parity ^= 1;
#pragma omp atomic
        x.shifted <<= 1;
#pragma omp atomic
        x.divided /= 2;
#pragma omp atomic
        x.rounded -= -1.5;
#pragma omp atomic
        pointer += 2;
      }
      x.distance = pointer - cells;
    }
    CHECK(x.wide == (__int128)count << 63 && x.pair == count * (1 + 2 * I) && x.small_pair == -x.pair);
    CHECK(x.half == 2 * count && x.parity == count % 2 && x.rounded == count && x.distance == 2 * count);
    CHECK(x.shifted == 1ul << count && x.divided == 1ul << (63 - count));
  }
}
