// `realloc` moves bytes that have no value, but the program may not use them.
#include <stdlib.h>

int main(void) {
  int result;
#pragma omp target map(from : result)
  {
    int *block = malloc(8 * sizeof *block), *other = malloc(64);
    block[0] = 0;
#ifdef FIXED
    other[5] = 0;
#endif
    block = realloc(block, 16 * sizeof *block);
    result = block[0] + other[5]; // error: unwritten-read
    free(block);
    free(other);
  }
  return result;
}
