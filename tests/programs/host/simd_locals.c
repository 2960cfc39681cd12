// Each iteration of a `simd` loop has its own locals, also those that stay in memory.
// levels: -O2
// devices: host
#include "check.h"

enum { N = 99 };
typedef struct { int sides[4]; } Square;
int chosen[N], results[4][N];

static int from_an_array(int first, int side) {
  int sides[4] = {first, first + 1, first + 2, first + 3};
  return sides[side];
}

static void fill(Square *square, int first) { *square = (Square){{first, first + 1, first + 2, first + 3}}; }
static int side_of(const Square *square, int side) { return square->sides[side]; }

int main(int one, char **) {
  for (int i = 0; i < N; i++) chosen[i] = i * 7 * one % 4;
#pragma omp simd
  for (int i = 0; i < N; i++) results[0][i] = from_an_array(i, chosen[i]);
#pragma omp simd
  for (int i = 0; i < N; i++) {
    Square square = {{i, i + 1, i + 2, i + 3}};
    results[1][i] = square.sides[chosen[i]];
  }
#pragma omp parallel for simd
  for (int i = 0; i < N; i++) {
    Square square;
    fill(&square, i);
    results[2][i] = side_of(&square, chosen[i]);
  }
#pragma omp target simd map(chosen, results)
  for (int i = 0; i < N; i++) results[3][i] = from_an_array(i, chosen[i]);
  for (int form = 0; form < 4; form++)
    for (int i = 0; i < N; i++) CHECK_EQUAL(results[form][i], i + chosen[i]);
}
