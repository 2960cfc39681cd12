#define TILE 128

typedef struct {
  float x, y, z, mass;
} Body;

static inline float potential(Body at, Body other) {
  float x = other.x - at.x, y = other.y - at.y, z = other.z - at.z;
  return other.mass / sqrt(x * x + y * y + z * z + 0.25f);
}

kernel void tiled_nbody(int n, global const Body *restrict bodies, global float *restrict potentials) {
  local Body tile[TILE];
  int own = get_local_id(0);
  Body body = bodies[get_global_id(0)];
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    tile[own] = bodies[start + own];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; k++) sum += potential(body, tile[k]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  potentials[get_global_id(0)] = sum;
}
