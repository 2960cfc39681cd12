// A team that cannot have its strict size ends the program before the region starts.
// status: 1
#include "check.h"

int main(void) {
  int runs = 0;
#pragma omp target teams num_teams(1) thread_limit(2) map(runs)
#pragma omp parallel num_threads(strict : 3) // stderr: the team cannot have the size
  runs = 1;
}
