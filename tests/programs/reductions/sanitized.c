// The copy of a section draws no report, whatever its length.
// flags: -fsanitize=undefined -fno-sanitize-recover=all
// levels: -O0
// devices: host
#include "check.h"

static void count(int *counts, int length) {
#pragma omp parallel for reduction(+ : counts[0 : length]) num_threads(2)
  for (int i = 0; i < length; i++) counts[i]++;
}

int main(int length, char **arguments) {
  int counts[4] = {0}, rows[length + 1][length + 1];
  count(counts, 4);
  count(counts, 0);
  rows[1][1] = 0;
#pragma omp parallel reduction(+ : counts[2 : 2], rows[1 : 1][:]) num_threads(2)
  counts[3]++, rows[1][1]++;
  CHECK(counts[0] == 1 && counts[3] == 3 && rows[1][1] == 2);
}
