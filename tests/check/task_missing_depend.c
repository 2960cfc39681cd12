// Deferred directives that nothing puts in order with each other, or with the host.
#include <omp.h>
#include <stdlib.h>

#ifdef FIXED
#define IF_FIXED(...) __VA_ARGS__
#define WAIT _Pragma("omp taskwait")
#else
#define IF_FIXED(...)
#define WAIT
#endif

enum { N = 256 };

static int no_depend(void) {
  int a[N], sum = 0;
#pragma omp target data map(alloc : a)
  {
#pragma omp target teams distribute parallel for nowait IF_FIXED(depend(out : a))
    for (int i = 0; i < N; i++)
      a[i] = 1;
#pragma omp target teams distribute parallel for reduction(+ : sum) IF_FIXED(depend(in : a))
    for (int i = 0; i < N; i++)
      sum += a[i]; // error: task-race a
#pragma omp taskwait
  }
  return sum;
}

// The two regions have separate storage in this run.
static int wrong_depend(void) {
  int b[N] = {0}, c[N];
#pragma omp target teams distribute parallel for nowait depend(in : b) IF_FIXED(depend(out : b))
  for (int i = 0; i < N; i++)
    b[i] = 1;
#pragma omp target teams distribute parallel for nowait depend(in : b) map(to : b) map(from : c)
  for (int i = 0; i < N; i++)
    c[i] = b[i]; // error: task-race b
#pragma omp taskwait
  return c[0];
}

static int read_too_early(void) {
  int *d = malloc(N * sizeof *d), first;
#pragma omp target teams distribute parallel for nowait map(from : d[0 : N])
  for (int i = 0; i < N; i++)
    d[i] = 1;
  WAIT
  first = d[0]; // error: task-race d
#pragma omp taskwait
  free(d);
  return first;
}

static int write_too_early(void) {
  int e[N] = {0}, sum = 0;
#pragma omp target teams distribute parallel for nowait map(to : e) reduction(+ : sum)
  for (int i = 0; i < N; i++)
    sum += e[i];
  WAIT
  e[3] = 1; // error: task-race e
#pragma omp taskwait
  return sum + e[3];
}

static int update_too_early(void) {
  int f[N];
#pragma omp target data map(alloc : f)
  {
#pragma omp target teams distribute parallel for nowait IF_FIXED(depend(out : f))
    for (int i = 0; i < N; i++)
      f[i] = 1;
#pragma omp target update from(f) IF_FIXED(depend(in : f)) // error: task-race f
#pragma omp taskwait
  }
  return f[0];
}

static int exit_too_early(void) {
  int g[N];
#pragma omp target enter data map(alloc : g)
#pragma omp target teams distribute parallel for nowait
  for (int i = 0; i < N; i++)
    g[i] = 1;
  WAIT
#pragma omp target exit data map(from : g) // error: task-race g
#pragma omp taskwait
  return g[0];
}

// `taskwait` does not wait for the children of children.
static int grandchild(void) {
  int h = 0, seen;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task shared(h)
    {
#pragma omp target nowait map(tofrom : h)
      h = 1;
      WAIT
    }
#pragma omp taskwait
    seen = h; // error: task-race h
  }
  return seen;
}

static int copy_too_early(void) {
  int device = omp_get_default_device(), host[N], *k = omp_target_alloc(sizeof host, device);
#pragma omp target teams distribute parallel for nowait is_device_ptr(k)
  for (int i = 0; i < N; i++)
    k[i] = 1; // error: task-race k
  WAIT
  omp_target_memcpy(host, k, sizeof host, 0, 0, omp_get_initial_device(), device);
#pragma omp taskwait
  omp_target_free(k, device);
  return host[0];
}

static int add_one(int value) {
#pragma omp target map(tofrom : value)
  value++;
  return value;
}

// All of these are in order, or touch different data.
static int correct(void) {
  int x[N] = {0}, table[N] = {1}, y = 0, count = 0, sum = 0, results[8];
  for (int half = 0; half < 2; half++) {
#pragma omp target teams distribute parallel for nowait reduction(+ : count)
    for (int i = half; i < N; i += 2) {
      x[i] = table[0];
      count++;
    }
  }
  sum += table[0];
#pragma omp taskwait
#pragma omp target enter data nowait map(to : x) depend(out : x)
  for (int each = 0; each < 3; each++) {
#pragma omp target nowait depend(mutexinoutset : x)
    x[0]++;
  }
  for (int each = 1; each < 3; each++) {
#pragma omp target nowait depend(inoutset : x)
    x[each] = x[0];
  }
#pragma omp target exit data nowait map(from : x) depend(inout : omp_all_memory)
#pragma omp taskwait depend(in : x)
  sum += x[2];

  omp_depend_t object;
  omp_event_handle_t event;
#pragma omp depobj(object) depend(inout : y)
#pragma omp parallel num_threads(3)
#pragma omp single
  {
#pragma omp taskgroup
    {
#pragma omp task shared(y)
#pragma omp target nowait map(tofrom : y)
      y++;
    }
#pragma omp task shared(y) depend(depobj : object)
    y++;
#pragma omp target nowait map(tofrom : y) depend(depobj : object)
    y++;
#pragma omp task if (0) shared(y) depend(in : y)
    y = add_one(y);
#pragma omp task final(1) shared(y) depend(out : y)
    {
#pragma omp task shared(y)
      y = add_one(y);
#pragma omp target map(tofrom : y)
      y++;
    }
#pragma omp taskwait
#pragma omp task detach(event) depend(out : y)
    {}
#pragma omp target nowait map(tofrom : y) depend(in : y)
    y++;
    y++;
    omp_fulfill_event(event);
#pragma omp taskloop grainsize(1) shared(results)
    for (int i = 0; i < 8; i++)
      results[i] = add_one(i);
  }
#pragma omp depobj(object) destroy
  return count == N && sum == 5 && y == 8 && results[7] == 8;
}

int main(void) {
  int total = no_depend() + wrong_depend() + read_too_early() + write_too_early() + update_too_early();
  total += exit_too_early() + grandchild() + copy_too_early() + correct();
  return total != N + 8;
}
