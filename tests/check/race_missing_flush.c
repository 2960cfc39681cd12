// The last team to finish reads the others' results, which they did not flush.
#include <omp.h>

int main(void) {
  int partial[6] = {0}, finished = 0, total = 0;
#pragma omp target teams num_teams(6) map(tofrom : finished, total)
#pragma omp parallel num_threads(1)
  {
    int ticket;
    partial[omp_get_team_num()] = 10;
#ifdef FIXED
#pragma omp flush
#endif
#pragma omp atomic capture
    ticket = finished++;
#pragma omp flush
    if (ticket == 5)
      for (int team = 0; team < 6; team++)
        total += partial[team]; // error: data-race partial
  }
  return total != 60;
}
