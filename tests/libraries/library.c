// Built without -fwarpline-check, as a user's libraries are.
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

static atomic_int flag;

void join(pthread_t thread) { pthread_join(thread, NULL); }
void take(sem_t *semaphore) { sem_wait(semaphore); }
void run(void (*work)(void)) { work(); }

void run_and_signal(void (*work)(void)) {
  work();
  flag = 1;
}

void spin(void) {
  while (!flag) {
  }
}

void exclusively(void (*work)(void)) {
#pragma omp critical
  work();
}

void wait_for_tasks(void) {
#pragma omp taskwait
}

void in_a_team(void (*work)(void)) {
#pragma omp parallel num_threads(2)
#pragma omp single
  work();
}

void in_a_chain(void (*work)(void)) {
#pragma omp parallel num_threads(3)
#pragma omp single
  for (int i = 0; i < 4; i++) {
#pragma omp task depend(inout : flag)
    work();
  }
}

void clear(double *all, int count) {
  for (int i = 0; i < count; i++)
    all[i] = 0;
}

double ddot_(const int *count, const double *x, const int *x_step, const double *y, const int *y_step) {
  double sum = 0;
  for (int i = 0; i < *count; i++)
    sum += x[i * *x_step] * y[i * *y_step];
  return sum;
}

// Only by rows, and with nothing transposed.
void cblas_dgemm(int layout, int a_form, int b_form, int m, int n, int k, double alpha, const double *a, int a_step,
                 const double *b, int b_step, double beta, double *c, int c_step) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      double sum = beta ? beta * c[i * c_step + j] : 0;
      for (int at = 0; at < k; at++)
        sum += alpha * a[i * a_step + at] * b[at * b_step + j];
      c[i * c_step + j] = sum;
    }
}
