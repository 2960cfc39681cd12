// A thread waits for another's flag, in its own warp and in another.
// seeds: 3
#include "check.h"

int main(void) {
  int message = 0, ready = 0, received[2] = {0};
#pragma omp target parallel num_threads(34) thread_limit(34) map(message, ready)
  {
    int me = omp_get_thread_num(), flag = 0;
    if (me == 1) {
      message = 42;
#pragma omp atomic write release
      ready = 1;
    } else if (me % 33 == 0) {
      while (!flag) {
#pragma omp atomic read acquire
        flag = ready;
      }
      received[me / 33] = message;
    }
  }
  CHECK(received[0] == 42 && received[1] == 42);
}
