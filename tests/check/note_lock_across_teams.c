// OpenMP promises that `critical` and locks exclude only the threads of one team.
#include <omp.h>

#ifdef FIXED
#define TEAMS 1
#else
#define TEAMS 4
#endif

int main(void) {
  int critical = 0, locked = 0;
  omp_lock_t lock;
#pragma omp target map(from : lock)
  omp_init_lock(&lock);
#pragma omp target teams distribute parallel for num_teams(TEAMS) thread_limit(32) \
    map(tofrom : critical, locked, lock)
  for (int i = 0; i < 128; i++) {
#pragma omp critical // note: lock-across-teams
    critical++;
    omp_set_lock(&lock); // note: lock-across-teams
    locked++;
    omp_unset_lock(&lock);
  }
  return critical != 128 || locked != 128;
}
