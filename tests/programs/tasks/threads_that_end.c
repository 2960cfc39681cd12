// Deferred regions and parallel regions go on working after a thread that used OpenMP has ended.
#include "check.h"
#include <pthread.h>

static int count[1];

static void *work(void *unused) {
#pragma omp target
  count[0]++;
  return unused;
}

int main(void) {
  for (int round = 0; round < 40; round++) {
#pragma omp target nowait
    count[0]++;
#pragma omp taskwait
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
#pragma omp parallel num_threads(2)
#pragma omp single
    count[0]++;
  }
  CHECK_EQUAL(count[0], 120);
}
