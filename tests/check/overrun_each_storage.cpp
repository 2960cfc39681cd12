// Maps that are one element too long, or start one too early, for each place that an object can have.
#include <cstdlib>
#include <vector>
#ifdef FIXED
constexpr int slip = 0;
#else
constexpr int slip = 1;
#endif
int table[8];
struct Block { int values[8]; };
static void by_value(Block block) {
  int *copied = block.values;
#pragma omp target data map(to: copied[0:8 + slip]) // error: host-overrun copied
  {}
}
static void of_variable_length(int length) {
  int scratch[length], *varying = scratch;
#pragma omp target data map(to: varying[0:length + slip]) // error: host-overrun varying
  {}
}
int main() {
  std::vector<int> vector(8);
  int array[8] = {}, *local = array, *global = table, *grown = vector.data(), *aligned;
  if (posix_memalign((void **)&aligned, 64, sizeof array))
    return 1;
#pragma omp target data map(to: local[4:4 + slip]) // error: host-overrun local
  {}
#pragma omp target data map(to: global[0:8 + slip]) // error: host-overrun global
  {}
#pragma omp target data map(to: grown[-slip:8]) // error: host-overrun grown
  {}
  of_variable_length(8);
  by_value(Block{});
  // A mapping may be longer than its object, as long as no copy is.
#pragma omp target data map(alloc: aligned[0:1000]) // error: host-overrun aligned
  {
#pragma omp target update to(aligned[8 * slip:8])
  }
  free(aligned);
}
