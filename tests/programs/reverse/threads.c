// Any thread of any team may call the host, from serial code or a parallel region, in kernels at once.
// seeds: 2
#include "check.h"

#pragma omp requires reverse_offload

long total;
#pragma omp declare target enter(total) device_type(host)

static void note(long value) {
#pragma omp target device(ancestor : 1)
  __atomic_fetch_add(&total, value, __ATOMIC_RELAXED);
}

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    int answers[2] = {0};
    total = 0;
#pragma omp target teams distribute num_teams(2) thread_limit(size)
    for (int team = 0; team < 2; team++) {
      int shared = team;
#pragma omp target device(ancestor : 1) map(shared)
      shared += 10;
#pragma omp parallel num_threads(size)
      {
        int own = omp_get_thread_num();
        if (own < 2 || own == size - 1) {
#pragma omp target device(ancestor : 1) map(own)
          own += shared;
          note(1);
          CHECK_EQUAL(own, omp_get_thread_num() + shared);
        }
      }
      answers[team] = shared;
    }
    CHECK(answers[0] == 10 && answers[1] == 11);
    CHECK_EQUAL(total, size == 1 ? 2 : 6);
  }

  total = 0;
  for (int kernel = 0; kernel < 3; kernel++) {
#pragma omp target teams distribute nowait
    for (int i = 0; i < 10; i++) note(i);
  }
#pragma omp taskwait
  CHECK_EQUAL(total, 135);
}
