// A kernel's faster entry assumes aligned arrays that do not overlap. Others get the general entry.
// levels: -O2
// ptx: $usual
// ptx: .v4.
#include "check.h"

enum { COUNT = 2400 };

static void fold(const float *in, float *out, int length) {
#pragma omp target teams distribute parallel for thread_limit(64) map(in[ : length], out[ : length])
  for (int i = 0; i < length / 4; i++) {
    out[4 * i] = in[4 * i] + in[4 * i + 1] + in[4 * i + 2] + in[4 * i + 3];
    out[4 * i + 1] = in[4 * i];
  }
}

int main(void) {
  static _Alignas(16) float a[COUNT + 1], b[COUNT + 1];
  for (int shift = 0; shift < 2; shift++) {
    for (int i = 0; i < COUNT; i++) a[shift + i] = i % 4 + 1;
    fold(a + shift, b + shift, COUNT);
    for (int i = shift; i < COUNT; i += 4) CHECK(b[i] == 10 && b[i + 1] == 1);
    fold(a + shift, a + shift, COUNT);
    for (int i = shift; i < COUNT; i += 4) CHECK(a[i] == 10 && a[i + 1] == 10);
  }
}
