/* The potential at each of n bodies, whose teams load the others a tile at a time. */

#include "../kernels/bench.h"
#include <omp.h>

enum { TILE = 128 };

typedef struct {
  float x, y, z, mass;
} Body;

static inline float potential(Body at, Body other) {
  float x = other.x - at.x, y = other.y - at.y, z = other.z - at.z;
  return other.mass / sqrtf(x * x + y * y + z * z + 0.25f);
}

void tiled_nbody(int n, const Body *restrict bodies, float *restrict potentials) {
#ifndef OPENCL_TWIN
#pragma omp target teams num_teams(n / TILE) thread_limit(TILE) map(to: bodies[0:n]) map(from: potentials[0:n])
  {
    Body tile[TILE];
#pragma omp parallel num_threads(TILE)
    {
      int own = omp_get_thread_num(), at = omp_get_team_num() * TILE + own;
      Body body = bodies[at];
      float sum = 0;
      for (int start = 0; start < n; start += TILE) {
        tile[own] = bodies[start + own];
#pragma omp barrier
        for (int k = 0; k < TILE; k++) sum += potential(body, tile[k]);
#pragma omp barrier
      }
      potentials[at] = sum;
    }
  }
#else
  LAUNCH("tiled_nbody", LINE(n / TILE), LINE(TILE), VALUE(n), ARRAY(bodies, n), ARRAY(potentials, n));
#endif
}

int main(int argc, char **argv) {
  int bad = 0, n = 2048;
  Body *bodies = NEW(Body, n);
  float *potentials = NEW(float, n);
  for (int i = 0; i < n; i++) bodies[i] = (Body){i % 13, i % 17, i % 19, 1};
  tiled_nbody(n, bodies, potentials);
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int j = 0; j < n; j++) sum += potential(bodies[i], bodies[j]);
    bad += !(fabsf(potentials[i] - sum) < 1e-4f * sum);
  }
  TIME(tiled_nbody(n, bodies, potentials), 20.0 * n, bodies[0:n], potentials[0:n])
  return bad != 0;
}
