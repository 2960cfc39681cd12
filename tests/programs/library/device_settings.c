// A device has its own affinity format, and its own defaults for the teams of later regions.
// devices: sim
// output: shown 0 of 1
#include "check.h"

int main(void) {
  omp_set_affinity_format("the host's");
  FOR_EACH_TEAM_SIZE(size) {
    if (!wants_gpu()) break;
    char last[40], expected[40];
#pragma omp target teams num_teams(2) thread_limit(size) map(from : last)
#pragma omp parallel
    if (omp_get_team_num() == 1 && omp_get_thread_num() == size - 1)
      omp_capture_affinity(last, sizeof last, "%t/%T %0.5n|%.3L|%3a|%{num_threads} %A%%");
    sprintf(expected, "1/2 %05d|  1|0  |%d undefined%%", size - 1, size);
    CHECK(strcmp(last, expected) == 0);
  }

#pragma omp target
  {
    char start[6];
    omp_set_affinity_format("shown %n of %N");
    CHECK(omp_get_affinity_format(start, sizeof start) == 14 && strcmp(start, "shown") == 0);
    CHECK_EQUAL(omp_capture_affinity(NULL, 0, ""), 12);
    omp_display_affinity(NULL);
    omp_set_num_teams(3);
    omp_set_default_device(omp_get_initial_device());
    int inherited = 0;
#pragma omp parallel num_threads(2) reduction(+ : inherited)
    inherited += omp_get_default_device() == omp_get_initial_device();
    CHECK_EQUAL(inherited, 2);
    omp_set_teams_thread_limit(7);
    CHECK(omp_get_max_teams() == 3 && omp_get_teams_thread_limit() == 7);
  }
  int threads = 0;
#pragma omp target teams reduction(+ : threads)
#pragma omp parallel reduction(+ : threads)
  threads++;
  CHECK((wants_gpu() ? threads == 21 : threads % 3 == 0) && omp_get_max_teams() == 0 && omp_get_default_device() == 0);
  char format[20];
  CHECK(omp_get_affinity_format(format, sizeof format) == 10 && strcmp(format, "the host's") == 0);
  CHECK(omp_capture_affinity(format, 4, NULL) == 10 && strcmp(format, "the") == 0);
}
