// Sections that start past their base, and the pointers that find them.
#include "check.h"

static const int constants[4] = {1, 2, 3, 4};

int main(void) {
  int n = 100, *p = calloc(n, sizeof *p), grid[6][4] = {{0}};
#pragma omp target data map(tofrom : p[40 : 10])
  {
    // `p` lies before the section, `inside` in it and `end` just past it.
    int *inside = p + 45, *end = p + 50;
#pragma omp target
    {
      p[40] = 1;
      inside[0] = 2;
      end[-1] = (int)(end - p);
    }
  }
  CHECK(p[40] == 1 && p[45] == 2 && p[49] == 50);

  // An implicit map takes the part that is present.
#pragma omp target data map(tofrom : grid[2 : 2])
#pragma omp target
  grid[3][3] = 9;
  CHECK_EQUAL(grid[3][3], 9);

  // A pointer to nothing mapped keeps its value, and an empty section may be null.
  int *null = NULL, zero = 0, kept = 0;
  uintptr_t address = (uintptr_t)p;
#pragma omp target map(from : kept) map(null[0 : zero])
  kept = (uintptr_t)p == address && !null;
  CHECK(kept);

  // A pointer to the neighbour of a mapped scalar is not that scalar's end.
  struct { long scalar, neighbour; } pair = {0};
  long *neighbour = &pair.neighbour;
  address = (uintptr_t)neighbour;
#pragma omp target map(pair.scalar)
  pair.scalar = (uintptr_t)neighbour == address;
  CHECK(pair.scalar);

  // Constants are not written back.
  int sum = 0;
  const char *text = "abc";
  const int *numbers = constants;
#pragma omp target map(sum, text[0 : 4], numbers[0 : 4])
  sum = text[2] + numbers[3];
  CHECK_EQUAL(sum, 'c' + 4);

  // A section keeps its array's alignment.
  _Alignas(128) char bytes[256];
#pragma omp target map(alloc : bytes[3 : 9]) map(from : address)
  address = (uintptr_t)&bytes[3];
  CHECK_EQUAL(address % 128, 3);
}
