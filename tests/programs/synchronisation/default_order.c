// `requires atomic_default_mem_order` gives its order to each `atomic` that names none. The other
// requirements hold on every device.
// devices: sim
// not-cpu: a team cannot wait for a later one
// seeds: 3
// ptx: fence.sc.gpu
#include "check.h"

#pragma omp requires atomic_default_mem_order(seq_cst) unified_address

int main(void) {
  int *message = omp_target_alloc(2 * sizeof *message, 0), *second = message + 1, ready = 0, received = 0;
#pragma omp target teams num_teams(2) map(ready, received)
#pragma omp parallel masked
  if (omp_get_team_num() == 1) {
    *second = 42;
#pragma omp atomic
    ready++;
  } else {
    for (int seen = 0; !seen;) {
#pragma omp atomic read
      seen = ready;
    }
    received = message[1];
  }
  CHECK_EQUAL(received, 42);
  omp_target_free(message, 0);
}
