// The benchmark of this name, at a small size.
// stack: 0
#define SMALL
#include "../../../benchmarks/kernels/arrred.c"
