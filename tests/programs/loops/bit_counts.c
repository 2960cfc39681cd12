// A loop that counts set bits becomes one instruction, whatever its width and its first test.
// ptx: popc.b32
// ptx: popc.b64
#include "check.h"

enum { N = 200 };

int main(void) {
  unsigned long words[N];
  int low[N], whole[N], untested[N];
  for (int i = 0; i < N; i++) words[i] = i < 2 ? -i : 0x9e3779b97f4a7c15 * i >> i % 64;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++) {
    int count = 0;
    for (unsigned x = words[i]; x; x &= x - 1) count++;
    low[i] = count, count = 5;
    for (unsigned long x = words[i]; x != 0; count += 3) x = (x - 1) & x;
    whole[i] = count, count = 0;
    unsigned x = words[i];
    do count++;
    while (x &= x - 1);
    untested[i] = count + x;
  }
  for (int i = 0; i < N; i++) {
    CHECK_EQUAL(low[i], __builtin_popcount(words[i]));
    CHECK_EQUAL(whole[i], 5 + 3 * __builtin_popcountl(words[i]));
    CHECK_EQUAL(untested[i], low[i] ?: 1);
  }
}
