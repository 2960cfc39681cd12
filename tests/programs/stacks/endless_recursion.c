// A recursion with no end is reported at the line of its call.
// devices: sim
// not-cpu: its stacks are larger; see on_the_cpu.c
// status: 1
static int narrow(int depth, int step) {
  return depth < 0 ? 0 : narrow(depth + step, step) / step + depth; // stderr: stack overflow
}

// env: WARPLINE_STACK_SIZE=64k
// stderr: raise WARPLINE_STACK_SIZE
// output: what is within the setting fits
#include <stdio.h>
int main(int count, char **) {
  int result;
#pragma omp target map(from : result)
  result = narrow(1800, -count);
  puts("what is within the setting fits");
#pragma omp target map(from : result)
  result = narrow(1, count);
}
