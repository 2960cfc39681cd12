// A library's waits put kernels in order, and hide only what they must. BLAS's operands are known.
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

typedef void Work(void);
void join(pthread_t), take(sem_t *), spin(void), wait_for_tasks(void), clear(double *, int);
void run(Work *), run_and_signal(Work *), exclusively(Work *), in_a_team(Work *), in_a_chain(Work *);
double ddot_(const int *, const double *, const int *, const double *, const int *);
void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int, double, double *, int);

static int count[1], lone[1], early[1];
static pthread_t thread;
static sem_t semaphore;

static void bump(void) {
#pragma omp target
  count[0]++;
}

static void bump_later(void) {
#pragma omp target nowait
  count[0]++;
}

static void bump_on_host(void) { count[0]++; }

static void *in_thread(void *step) {
  bump();
  sem_post(&semaphore);
  take(step);
  run_and_signal(bump_on_host);
  usleep(20000);
  return NULL;
}

static void *alone(void *unused) {
#pragma omp target
  lone[0] = 1;
  return NULL;
}

// As the body of a test is, this is called by the library.
static void races(void) {
  pthread_create(&thread, NULL, alone, NULL);
  usleep(20000);
#pragma omp target
  lone[0]++; // task-race lone
  pthread_join(thread, NULL);
#pragma omp target nowait
  early[0] = 1;
  clear(NULL, 0);
  lone[0] = early[0]; // task-race early
  wait_for_tasks();
}

static void operands(void) {
  enum { BY_ROWS = 101, PLAIN = 111 };
  double x[200] = {0}, a[12] = {0}, c[9] = {0}, zeroed[200] = {0};
  int half = 100, two = 2;
#pragma omp target map(to : x, a, c, zeroed)
  x[151] = a[11] = c[4] = zeroed[150] = 1;
  ddot_(&half, x, &two, x, &two);
  ddot_(&half, x, &two, x + 1, &two); // stale-on-host x
  cblas_dgemm(BY_ROWS, PLAIN, PLAIN, 3, 3, 3, 1, a, 4, a, 4, 0, c, 3);
  cblas_dgemm(BY_ROWS, PLAIN, PLAIN, 3, 3, 3, 1, a, 4, a + 1, 4, 1, c, 3); // stale-on-host a
  clear(zeroed, 200);
  lone[0] = zeroed[150] + c[4];
}

int main(void) {
  sem_t step;
  run(races);
  operands();
  sem_init(&semaphore, 0, 0);
  sem_init(&step, 0, 0);
  pthread_create(&thread, NULL, in_thread, &step);
  take(&semaphore);
  bump();
  sem_post(&step);
  spin();
  bump();
  join(thread);
#pragma omp parallel num_threads(2)
  exclusively(bump);
  bump_later();
  wait_for_tasks();
  bump();
  in_a_team(bump_later);
  bump_on_host();
  in_a_chain(bump);
  printf("%d\n", count[0]);
}
