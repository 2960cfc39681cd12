// What a task copies, which team it belongs to, and where its reduction goes.
#include "check.h"

static void check_copies(void) {
  omp_event_handle_t event, opener, made[3], seen[3];
  int rows[3][2], *row, *given[3], *kept[3], gate;
#pragma omp target data map(rows)
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task detach(opener) depend(out : gate)
    {}
    for (int i = 0; i < 3; i++) {
      row = rows[i];
#pragma omp target data use_device_ptr(row)
      {
        given[i] = row;
#pragma omp task detach(event) depend(in : gate)
        seen[i] = event, kept[i] = row, omp_fulfill_event(made[i]);
      }
      made[i] = event;
    }
    omp_fulfill_event(opener);
#pragma omp taskwait
  }
  for (int i = 0; i < 3; i++) CHECK(seen[i] == made[i] && kept[i] == given[i]);
}

int main(void) {
  check_copies();

  int teams[2][4];
#pragma omp target teams num_teams(2)
  {
    int team = omp_get_team_num();
#pragma omp parallel masked num_threads(2)
    for (int i = 0; i < 4; i++) {
#pragma omp task
      teams[team][i] = omp_get_team_num() + 10 * omp_get_num_teams();
    }
  }
  for (int i = 0; i < 4; i++) CHECK(teams[0][i] == 20 && teams[1][i] == 21);

  int sum = 0;
#pragma omp parallel reduction(task, + : sum) num_threads(2)
  {
#pragma omp taskloop reduction(+ : sum)
    for (int i = 0; i < 10; i++) sum++;
#pragma omp taskgroup task_reduction(+ : sum)
#pragma omp task in_reduction(+ : sum)
    sum += 5;
    CHECK_EQUAL(sum, 15);
  }
  CHECK_EQUAL(sum, 30);
}
