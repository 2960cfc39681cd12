// One team clears a counter that the others are already adding to.
#include <omp.h>

int main(void) {
  int count = 0;
#pragma omp target teams num_teams(4) map(tofrom : count)
  {
#ifndef FIXED
    if (omp_get_team_num() == 0)
      count = 0;
#endif
#pragma omp atomic
    count++; // error: data-race count
  }
  return count != 4;
}
