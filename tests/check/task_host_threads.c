// Kernels from two threads of the host, with and without each way of putting them in order.
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { N = 64 };
static int a[N], b[N], c[N], shared[N];

static void no_barrier(void) {
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num() == 0) {
#pragma omp target teams distribute parallel for
      for (int i = 0; i < N; i++)
        a[i] = 1;
    }
#ifdef FIXED
#pragma omp barrier
#endif
    if (omp_get_thread_num() == 1) {
      usleep(20000);
#pragma omp target teams distribute parallel for
      for (int i = 0; i < N; i++)
        a[i]++; // error: task-race a
    }
  }
}

// The host's write comes first in this run, before anything is mapped.
static void host_first(void) {
  int seen;
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num() == 0)
      b[0] = 1; // error: task-race b
#ifdef FIXED
#pragma omp barrier
#endif
    if (omp_get_thread_num() == 1) {
      usleep(20000);
#pragma omp target map(to : b) map(from : seen)
      seen = b[0];
    }
  }
}

static void *fill(void *argument) {
#pragma omp target
  c[0] = 1;
  pthread_exit(argument);
}

static void no_join(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, fill, NULL);
  usleep(20000);
#ifdef FIXED
  pthread_join(thread, NULL);
#endif
#pragma omp target
  c[0]++; // error: task-race c
#ifndef FIXED
  pthread_join(thread, NULL);
#endif
}

static void bump(void) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++)
    shared[i]++;
}

static void with_openmp(void) {
  omp_lock_t lock;
  int flag = 0, halves[N] = {0}, spins = 0;
  omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
  {
    int own = omp_get_thread_num(), seen = 0, *block = malloc(N * sizeof *block);
#pragma omp critical
    bump();
#pragma omp barrier
    omp_set_lock(&lock);
    bump();
    omp_unset_lock(&lock);
#pragma omp barrier
#pragma omp for ordered schedule(static, 1)
    for (int i = 0; i < 2; i++) {
#pragma omp ordered
      bump();
    }
    for (int i = 0; i < 1000; i++) {
#pragma omp atomic
      spins++;
    }
    while (seen != own) {
#pragma omp atomic read
      seen = flag;
    }
    bump();
#pragma omp atomic write
    flag = 1;
    // Each maps the whole array and writes its half; the last to finish copies it back.
#pragma omp target data map(tofrom : halves)
#pragma omp target teams distribute parallel for
    for (int i = own * N / 2; i < (own + 1) * N / 2; i++)
      halves[i] = 1;
#pragma omp target map(from : block[0 : N])
    block[0] = 1;
    free(block);
  }
  shared[1] += halves[0] + halves[N - 1];
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_barrier_t barrier;
static sem_t semaphore;
static atomic_int turn;
static int is_ready, ends[2];

static void *with_posix(void *is_second) {
  char byte = 0;
  pthread_once(&once, bump);
  pthread_mutex_lock(&mutex);
  while (is_second && !is_ready)
    pthread_cond_wait(&changed, &mutex);
  bump();
  is_ready = 1;
  pthread_cond_signal(&changed);
  pthread_mutex_unlock(&mutex);
  pthread_barrier_wait(&barrier);
  if (is_second) {
    sem_wait(&semaphore);
    bump();
    atomic_store(&turn, 1);
    read(ends[0], &byte, 1);
    bump();
  } else {
    bump();
    sem_post(&semaphore);
    while (!atomic_load(&turn))
      usleep(100);
    bump();
    write(ends[1], &byte, 1);
  }
  return NULL;
}

int main(void) {
  pthread_t thread;
  no_barrier();
  host_first();
  no_join();
  with_openmp();
  pthread_barrier_init(&barrier, NULL, 2);
  sem_init(&semaphore, 0, 0);
  pipe(ends);
  pthread_create(&thread, NULL, with_posix, &thread);
  with_posix(NULL);
  pthread_join(thread, NULL);
  return a[0] != 2 || c[0] != 2 || shared[0] != 15 || shared[1] != 17;
}
