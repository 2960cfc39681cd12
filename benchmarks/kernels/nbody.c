/* The acceleration of each of n bodies by all the others. */

#include "bench.h"

typedef struct {
  float x, y, z, mass;
} Body;

static Body pull(int n, const Body *bodies, int i) {
  Body own = bodies[i], sum = {0, 0, 0, 0};
  for (int j = 0; j < n; j++) {
    float x = bodies[j].x - own.x, y = bodies[j].y - own.y, z = bodies[j].z - own.z;
    float inverse = 1.0f / sqrtf(x * x + y * y + z * z + 0.25f);
    float scale = bodies[j].mass * inverse * inverse * inverse;
    sum.x += x * scale, sum.y += y * scale, sum.z += z * scale;
  }
  return sum;
}

void nbody(int n, const Body *restrict bodies, Body *restrict pulls) {
#ifndef CUDA_TWIN
#pragma omp target teams distribute parallel for map(to: bodies[0:n]) map(from: pulls[0:n])
  for (int i = 0; i < n; i++) pulls[i] = pull(n, bodies, i);
#else
  LAUNCH("nbody", LINE(BLOCKS(n, 256)), LINE(256), VALUE(n), ARRAY(bodies, n), ARRAY(pulls, n));
#endif
}

int main(int argc, char **argv) {
  int bad = 0;
  int n = SIZE(256, 2048, 65536);
  Body *bodies = NEW(Body, n), *pulls = NEW(Body, n);
  for (int i = 0; i < n; i++) bodies[i] = (Body){i % 13, i % 17, i % 19, 1};
  nbody(n, bodies, pulls);
  for (int i = 0; i < n; i += n / 64) bad += !(fabsf(pulls[i].x - pull(n, bodies, i).x) < 1e-5f * n);
  TIME(nbody(n, bodies, pulls), 32.0 * n, bodies[0:n], pulls[0:n])
  return bad != 0;
}
