// Writes to firstprivate scalars, under each kind of construct, on the host and on the device.
#include <stdlib.h>

#ifdef FIXED
#define FIX(...) __VA_ARGS__
#define FIRST(x, ...) __VA_ARGS__
#else
#define FIX(...)
#define FIRST(x, ...) firstprivate(x)
#endif

enum { N = 40 };
static int wrong;

static int fibonacci(int n) {
  int x = 0, y = 0;
  if (n < 2)
    return n;
#pragma omp task FIX(shared(x))
  x = fibonacci(n - 1); // error: lost-write x
#pragma omp task shared(y)
  y = fibonacci(n - 2);
#pragma omp taskwait
  return x + y;
}

static void set(int *result, int value) { *result = value; }

static void in_tasks(const int *a) {
  int sum = 0, most = 0, given = 0, unset, count = 0, kept[N];
  char *block = NULL;
#pragma omp taskloop FIX(reduction(+ : sum) reduction(max : most))
  for (int i = 0; i < N; i++) {
    sum += a[i]; // error: lost-write sum
    if (a[i] > most)
      most = a[i]; // error: lost-write most
  }
#pragma omp task FIX(shared(given, block, unset))
  {
    set(&given, 3); // error: lost-write given
    block = malloc(1); // error: lost-write block
    unset = 2; // error: lost-write unset
    wrong += unset != 2;
  }
#pragma omp taskwait
#pragma omp task shared(kept) FIX(shared(count))
  for (int i = 0; i < N; i += 2)
    kept[count++] = i; // note: private-write count
#pragma omp taskwait
  wrong += sum != 780 || most != 39 || given != 3 || !block || unset != 2 || count != 20;
}

static void on_the_host(void) {
  int threads = 0, loop = 0, single = 0, task = 0;
#pragma omp parallel num_threads(2) FIRST(threads, reduction(+ : threads))
  threads++; // note: private-write threads
#pragma omp parallel for num_threads(2) FIRST(loop, reduction(+ : loop))
  for (int i = 0; i < N; i++)
    loop += i; // note: private-write loop
#pragma omp parallel num_threads(2)
#pragma omp single FIRST(single)
  single = 1; // note: private-write single
#pragma omp task FIRST(task, shared(task))
  task = 1; // note: private-write task
#pragma omp taskwait
  wrong += threads != 2 || loop != 780 || single != 1 || task != 1;
}

static void on_the_device(void) {
  int bare = 0, all = 0, teams = 0, task = 0, inner[1];
#pragma omp target FIRST(bare, map(tofrom : bare))
  bare = 1; // note: private-write bare
#pragma omp target teams distribute parallel for FIRST(all, reduction(+ : all))
  for (int i = 0; i < N; i++)
    all += i; // note: private-write all
#pragma omp target map(tofrom : teams)
#pragma omp teams num_teams(2) FIRST(teams, reduction(+ : teams))
  teams++; // note: private-write teams
#pragma omp target FIX(map(tofrom : task))
#pragma omp task FIX(shared(task))
  task = 1; // error: lost-write task
#pragma omp target parallel num_threads(2)
#pragma omp single
  {
    int local = 0;
#pragma omp taskloop FIX(reduction(+ : local))
    for (int i = 0; i < N; i++)
      local += i; // error: lost-write local
    inner[0] = local;
  }
  wrong += bare != 1 || all != 780 || teams != 2 || task != 1 || inner[0] != 780;
}

// Each copy is scratch, or its original is not read, or the write does not run.
static void correct(void) {
  int n = N, j = 0, dead = 0, rare = 0, last = 0, out[N];
  unsigned seed = 1;
#pragma omp target firstprivate(n) map(from : out)
  while (n--)
    out[n] = n;
#pragma omp parallel num_threads(2) firstprivate(seed)
  rand_r(&seed);
  for (int i = 0; i < 2; i++) {
#pragma omp task shared(out)
    for (j = i; j < n; j += 2)
      out[j]++;
  }
#pragma omp task
  {
    dead = 1;
    if (wrong > 100)
      rare = 1;
  }
#pragma omp taskloop firstprivate(last) lastprivate(last)
  for (int i = 0; i < N; i++)
    last = i;
#pragma omp taskwait
  dead = 2;
  wrong += out[n - 1] != N || seed != 1 || dead != 2 || rare || last != N - 1;
}

int main(void) {
  int a[N];
  for (int i = 0; i < N; i++)
    a[i] = i;
  wrong += fibonacci(5) != 5;
  in_tasks(a);
  on_the_host();
  on_the_device();
  correct();
  return wrong;
}
