// The benchmark of this name, at a small size.
// stack: 0
// registers: 16
// no-ptx: bar.
// no-ptx: barrier
#define SMALL
#include "../../../benchmarks/kernels/saxpy.c"
