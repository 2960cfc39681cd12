// Atomics on a team's local, on a thread's own, and through a pointer that is one for some lanes and
// the other for the rest.
// seeds: 3
#include "check.h"

static void add(short *half, double *real) {
#pragma omp atomic
  ++*half;
#pragma omp atomic seq_cst
  *real -= 0.5;
}

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    int halves = 0, reals = 0;
#pragma omp target thread_limit(size) map(halves, reals)
    {
      short team_half = 0;
      double team_real = 0;
#pragma omp parallel num_threads(size)
      {
        short own_half = 0;
        double own_real = 0;
        int joins = omp_get_thread_num() % 5 == 0;
        add(&own_half, &own_real);
        add(joins ? &team_half : &own_half, joins ? &team_real : &own_real);
        CHECK(own_half == 2 - joins && own_real == -0.5 * own_half);
      }
      halves = team_half, reals = -2 * team_real;
    }
    CHECK(halves == (size + 4) / 5 && reals == halves);
  }
}
