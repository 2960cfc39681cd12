// A team waits for a team that does not exist.
#include <omp.h>

#ifdef FIXED
enum { WRITER = 1 };
#else
enum { WRITER = 2 };
#endif

int main(void) {
  int ready = 0;
#pragma omp target teams num_teams(2) map(tofrom : ready)
  {
    if (omp_get_team_num() == WRITER)
      __atomic_store_n(&ready, 1, __ATOMIC_RELAXED);
    while (!__atomic_load_n(&ready, __ATOMIC_RELAXED)) {} // error: deadlock
  }
}
