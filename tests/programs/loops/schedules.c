// Every schedule runs each iteration once, and the static ones say where.
// seeds: 1
#include "check.h"

enum { COUNT = 203 };

#define PRAGMA(text) _Pragma(#text)
#define VISIT(...)                                                                                 \
  PRAGMA(omp target teams distribute parallel for num_teams(3) thread_limit(size) __VA_ARGS__)     \
  for (int i = 0; i < COUNT; i++) visits[i]++;

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    int visits[COUNT] = {0};
    VISIT(schedule(static))
    VISIT(schedule(static, 5) dist_schedule(static, 50))
    VISIT(schedule(dynamic, size % 5 + 1))
    VISIT(schedule(nonmonotonic : guided))
    VISIT(schedule(runtime) dist_schedule(static))
    VISIT(schedule(auto))
    for (int i = 0; i < COUNT; i++) CHECK_EQUAL(visits[i], 6);

    int team[COUNT], thread[COUNT];
#pragma omp target teams distribute num_teams(3) dist_schedule(static, 4)
    for (int i = 0; i < COUNT; i++) team[i] = omp_get_team_num();
#pragma omp target parallel for num_threads(size) thread_limit(size) schedule(static, 3)
    for (int i = 0; i < COUNT; i++) thread[i] = omp_get_thread_num();
    for (int i = 0; i < COUNT; i++) CHECK(team[i] == i / 4 % 3 && thread[i] == i / 3 % size);
  }
}
