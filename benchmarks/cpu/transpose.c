/* A matrix's transpose, through a tile in the team's memory. The size is a multiple of the tile. */

#include "../kernels/bench.h"
#include <omp.h>

enum { TILE = 16 };

void transpose(int n, const float *restrict in, float *restrict out) {
  int tiles = n / TILE;
#ifndef OPENCL_TWIN
#pragma omp target teams num_teams(tiles * tiles) thread_limit(TILE * TILE) map(to: in[0:n*n]) map(from: out[0:n*n])
  {
    float tile[TILE][TILE + 1];
#pragma omp parallel num_threads(TILE * TILE)
    {
      int x = omp_get_thread_num() % TILE, y = omp_get_thread_num() / TILE;
      int left = omp_get_team_num() % tiles * TILE, top = omp_get_team_num() / tiles * TILE;
      tile[y][x] = in[(top + y) * n + left + x];
#pragma omp barrier
      out[(left + y) * n + top + x] = tile[x][y];
    }
  }
#else
  Extent grid = {tiles, tiles, 1}, block = {TILE, TILE, 1};
  LAUNCH("transpose", grid, block, VALUE(n), ARRAY(in, n * n), ARRAY(out, n * n));
#endif
}

int main(int argc, char **argv) {
  int bad = 0, n = 1600;
  float *a = NEW(float, n * n), *b = NEW(float, n * n);
  for (int i = 0; i < n * n; i++) a[i] = i;
  transpose(n, a, b);
  for (int i = 0; i < n * n; i++) bad += b[i] != i % n * n + i / n;
  TIME(transpose(n, a, b), 8.0 * n * n, a[0:n*n], b[0:n*n])
  return bad != 0;
}
