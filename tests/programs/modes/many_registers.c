// A kernel that wants more registers than 1024 threads leave gets every thread that it asks for, and a
// version for smaller teams that is held to no limit.
// levels: -O2
// devices: sim
// env: OMP_NUM_THREADS=8
// generic: no
// ptx: $unbounded
#include "check.h"

#pragma omp declare target
static unsigned long stir(int thread, int rounds) {
  unsigned long state[40], sum = 0;
  for (int i = 0; i < 40; i++) state[i] = thread + i;
  while (rounds--)
    for (int i = 0; i < 40; i++) state[i] += state[(i + 7) % 40] >> 1;
  for (int i = 0; i < 40; i++) sum ^= state[i];
  return sum;
}
#pragma omp end declare target

int main(int one, char **words) {
  static unsigned long results[1024];
  FOR_EACH_TEAM_SIZE(size) {
    memset(results, 0, sizeof results);
#pragma omp target teams num_teams(1) thread_limit(size)
#pragma omp parallel
    results[omp_get_thread_num()] = stir(omp_get_thread_num(), 2 * one);
    for (int thread = 0; thread < size; thread++) CHECK(results[thread] == stir(thread, 2 * one));
  }
}
