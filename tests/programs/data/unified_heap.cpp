// Under `unified_shared_memory`, either side can use and free what the other has allocated, and atomics hold for both.
// devices: sim only
// ptx: atom.sys.
// no-ptx: fence.sc.gpu
// output: the last was 7
#include "check.h"

#include <stdint.h>
#include <vector>

#pragma omp requires unified_shared_memory

struct alignas(256) Wide {
  int value;
};

static void remember(int value) {
  static struct Last {
    int value;
    ~Last() { printf("the last was %d\n", value); }
  } last;
  last.value = value;
}

int main(int count, char **) {
  enum { ROWS = 40 };
  int *rows[ROWS], *old = (int *)calloc(2, sizeof *old), total = 0;
#pragma omp target teams distribute parallel for map(total)
  for (int i = 0; i < ROWS; i++) {
    rows[i] = (int *)calloc(i + 1, sizeof(int));
    rows[i][i] = i;
#pragma omp atomic seq_cst memscope(all)
    total++;
  }
  CHECK_EQUAL(total, ROWS);
  for (int i = 0; i < ROWS; i++) CHECK(rows[i][0] == 0 && rows[i][i] == i);
  for (int i = 0; i < ROWS / 2; i++) free(rows[i]);

  std::vector<int> values{1, 2};
  Wide *wide;
  old[1] = 7;
#pragma omp target map(wide, old)
  {
    for (int i = ROWS / 2; i < ROWS; i++) values.push_back(rows[i][i]), free(rows[i]);
    old = (int *)realloc(old, 1 << 20);
    wide = new Wide{old[1]};
    remember(wide->value);
  }
  CHECK(values.size() == 22 && values[1] == 2 && values.back() == ROWS - 1);
  CHECK(old[1] == 7 && wide->value == 7 && (uintptr_t)wide % 256 == 0);
  delete wide;
  free(old);

  // These blocks stay on the device's heap.
#pragma omp target teams distribute parallel for reduction(+ : total)
  for (int i = 0; i < 1000; i++) {
    std::vector<int> scratch(i % 5 + count, 2);
    total += scratch.back();
  }
  CHECK_EQUAL(total, ROWS + 2000);
}
