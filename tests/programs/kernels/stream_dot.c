// The benchmark of this name, at a small size.
// levels: -O2
#define SMALL
#include "../../../benchmarks/kernels/stream_dot.c"
