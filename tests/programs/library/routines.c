// What the omp_* routines say in a target region, and that a parallel region inherits its settings.
// devices: sim
// env: OMP_NUM_THREADS=8
// seeds: 3
#include "check.h"

int main(void) {
  int devices = omp_get_num_devices(), device = omp_get_default_device();
  FOR_EACH_TEAM_SIZE(size) {
    int visits[3][1024] = {0};
#pragma omp target teams num_teams(3) thread_limit(size)
#pragma omp parallel
    {
      CHECK(!omp_is_initial_device() && omp_get_device_num() == device);
      CHECK(omp_get_num_devices() == devices && omp_get_initial_device() == devices);
      CHECK(omp_get_num_teams() == 3 && omp_get_num_threads() == size && omp_get_thread_limit() == size);
      CHECK(!omp_in_final() && !omp_in_explicit_task() && omp_get_num_procs() > 0);
      visits[omp_get_team_num()][omp_get_thread_num()]++;
    }
    for (int i = 0; i < 3 * 1024; i++) CHECK_EQUAL(visits[i / 1024][i % 1024], i % 1024 < size);

#pragma omp target thread_limit(size)
    {
      CHECK(omp_get_num_teams() == 1 && omp_get_team_num() == 0 && omp_get_num_threads() == 1);
      CHECK(omp_get_level() == 0 && !omp_in_parallel());
      double start = omp_get_wtime();
      omp_set_num_threads(size / 2 + 1);
      omp_set_schedule(omp_sched_guided, 9);
#pragma omp parallel
      {
        omp_sched_t kind;
        int chunk;
        omp_get_schedule(&kind, &chunk);
        CHECK(kind == omp_sched_guided && chunk == 9 && omp_get_num_threads() == size / 2 + 1);
        omp_set_num_threads(5000);
#pragma omp task
        CHECK(omp_in_explicit_task() && omp_get_max_threads() == 5000);
      }
      CHECK(omp_get_max_threads() == size / 2 + 1);
      omp_set_max_active_levels(0);
#pragma omp parallel
      CHECK(omp_get_num_threads() == 1 && omp_get_max_active_levels() == 0 && omp_get_level() == 1);
      CHECK(omp_get_wtime() >= start && omp_get_wtick() > 0);
    }
  }
}
