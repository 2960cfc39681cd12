// Workloads for measuring the checker. `checking NAME BYTES` maps about that many bytes.
#include <omp.h>
#include <stdlib.h>
#include <string.h>

static float *counting(long count) {
  float *values = malloc(count * sizeof *values);
  for (long i = 0; i < count; i++)
    values[i] = i % 8;
  return values;
}

// Streams through three arrays, then reduces one.
static int stream(long bytes) {
  long n = bytes / 12;
  float *a = counting(n), *b = counting(n), *c = counting(n);
  double sum = 0;
#pragma omp target data map(tofrom : a[0 : n]) map(to : b[0 : n], c[0 : n])
  {
#pragma omp target teams distribute parallel for
    for (long i = 0; i < n; i++)
      a[i] += b[i] + 2 * c[i];
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (long i = 0; i < n; i++)
      sum += a[i] - 4 * b[i];
  }
  return sum != 0 || a[n - 1] != 4 * b[n - 1];
}

// Several threads read each element, and the host reads the results while they are still mapped.
static int stencil(long bytes) {
  long width = 1024, height = bytes / 8 / width, n = width * height, wrong = 0;
  float *in = counting(n), *out = counting(n);
#pragma omp target data map(to : in[0 : n], out[0 : n])
  {
#pragma omp target teams distribute parallel for collapse(2)
    for (long i = 1; i < height - 1; i++)
      for (long j = 1; j < width - 1; j++) {
        long at = i * width + j;
        out[at] = (in[at - width] + in[at + width] + in[at - 1] + in[at + 1]) / 4;
      }
#pragma omp target update from(out[0 : n])
    for (long at = 0; at < n; at++)
      wrong += in[at] > 0 && in[at] < 7 && out[at] != in[at];
  }
  return wrong != 0;
}

// Reads at random, which is the worst case for the checker's memory of accesses.
static int gather(long bytes) {
  long n = bytes / 8;
  float *in = counting(n), *out = counting(n);
#pragma omp target teams distribute parallel for map(to : in[0 : n]) map(from : out[0 : n])
  for (long i = 0; i < n; i++)
    out[i] = in[i * 1000003 % n];
  return out[1] != in[1000003 % n];
}

// Exchanges values through a team's array, between barriers.
static int tiles(long bytes) {
  enum { SIZE = 256 };
  long n = bytes / 4 / SIZE * SIZE;
  float *a = counting(n);
#pragma omp target teams num_teams(n / SIZE) thread_limit(SIZE) map(tofrom : a[0 : n])
  {
    float tile[SIZE];
#pragma omp parallel num_threads(SIZE)
    {
      int own = omp_get_thread_num();
      tile[own] = a[(long)omp_get_team_num() * SIZE + own];
#pragma omp barrier
      a[(long)omp_get_team_num() * SIZE + own] = tile[SIZE - 1 - own];
    }
  }
  return a[0] != 7;
}

// Many launches on rows that no warp is aligned with, as in a solver. The host's share is small.
static int solver(long bytes) {
  long width = 1002, height = bytes / 24 / width, n = width * height;
  double *u = calloc(n, sizeof *u), *w = calloc(n, sizeof *w), *r = calloc(n, sizeof *r), norm = 0;
#pragma omp target data map(to : u[0 : n], w[0 : n], r[0 : n])
  for (int step = 0; step < 4; step++) {
#pragma omp target teams distribute parallel for collapse(2)
    for (long i = 1; i < height - 1; i++)
      for (long j = 1; j < width - 1; j++) {
        long at = i * width + j;
        w[at] = 1 + u[at - width] + u[at + width] + u[at - 1] + u[at + 1] - 4 * u[at];
      }
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : norm)
    for (long i = 1; i < height - 1; i++)
      for (long j = 1; j < width - 1; j++) {
        long at = i * width + j;
        u[at] += w[at] / 8;
        r[at] -= w[at];
        norm += r[at] * r[at];
      }
  }
  return !(norm > 0);
}

int main(int count, char **arguments) {
  const char *names[] = {"stream", "stencil", "gather", "tiles", "solver"};
  int (*workloads[])(long) = {stream, stencil, gather, tiles, solver};
  for (int i = 0; i < 5 && count == 3; i++)
    if (!strcmp(arguments[1], names[i]))
      return workloads[i](atol(arguments[2]));
  return 2;
}
