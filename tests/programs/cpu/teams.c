// Teams run side by side on the CPU, each with its own variables, and a thread that waits gets a real one.
// devices: host
// generic: no
#include "check.h"

enum { TEAMS = 40, THREADS = 48 };

static int tile[THREADS];
#pragma omp allocate(tile) allocator(omp_pteam_mem_alloc)

static void in_the_style_of_cuda(void) {
  int sums[TEAMS] = {0}, is_default = !getenv("OMP_NUM_THREADS");
#pragma omp target teams num_teams(TEAMS) thread_limit(THREADS)
  {
#pragma omp parallel
    {
      int own = omp_get_thread_num(), team = omp_get_team_num();
      tile[own] = team;
#pragma omp barrier
      int is_right = tile[(own + 1) % omp_get_num_threads()] == team && omp_get_num_teams() == TEAMS;
#pragma omp atomic
      sums[team] += is_right && omp_get_max_threads() >= omp_get_num_threads();
    }
  }
  for (int team = 0; team < TEAMS; team++) CHECK(is_default ? sums[team] == THREADS : sums[team] > 0);
}

// Each team has a copy of `j` and `sum` on a GPU, so programs forget to ask for one.
static void scalars_that_should_be_private(int n) {
  int j = 0, sum = 0, sums[1000];
#pragma omp target teams distribute map(from : sums)
  for (int i = 0; i < 1000; i++) {
    sum = 0;
    for (j = 0; j < n; j++) sum += i;
    sums[i] = sum;
  }
  for (int i = 0; i < 1000; i++) CHECK_EQUAL(sums[i], i * n);
}

// The last thread goes first, which no order of turns or lanes would allow.
static void threads_that_wait(void) {
  int turn = 3, lock = 0, count = 0;
#pragma omp target parallel num_threads(4) map(turn, lock, count)
  {
    int now;
    do {
#pragma omp atomic read acquire
      now = turn;
    } while (now != omp_get_thread_num());
#pragma omp atomic write release
    turn = now - 1;
  }
  CHECK_EQUAL(turn, -1);
#pragma omp target teams distribute parallel for map(lock, count)
  for (int i = 0; i < 100; i++) {
    for (int free = 0; !__atomic_compare_exchange_n(&lock, &free, 1, 0, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);) free = 0;
    count++;
    __atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
  }
  CHECK_EQUAL(count, 100);
}

#define HEARD __atomic_load_n(&flag, __ATOMIC_RELAXED)
// The first thread waits for the second, which would run after it on the same core.
#define FIRST_WAITS(...)                                                                           \
  flag = 0;                                                                                        \
  _Pragma("omp target teams num_teams(1) thread_limit(64) map(flag)")                              \
  _Pragma("omp parallel num_threads(omp_get_num_procs() + 1)")                                     \
  if (omp_get_thread_num() == 1 || omp_get_num_threads() == 1) __atomic_store_n(&flag, 1, __ATOMIC_RELAXED); \
  else if (omp_get_thread_num() == 0) { __VA_ARGS__ __atomic_store_n(&flag, 2, __ATOMIC_RELAXED); }

static void waits_in_disguise(int zero) {
  int flag;
  FIRST_WAITS(int seen[2] = {0}, *ways[2] = {seen, seen + 1}; while (!*ways[zero]) seen[zero] = HEARD;)
  CHECK_EQUAL(flag, 2);
  FIRST_WAITS(int new[64] = {0}, old[64] = {0}; while (!old[zero]) new[zero] = HEARD, memcpy(old, new, sizeof new);)
  CHECK_EQUAL(flag, 2);
  FIRST_WAITS(_Pragma("omp parallel") while (!HEARD) { _Pragma("omp barrier") })
  CHECK_EQUAL(flag, 2);
}

// The `teams` lacks the reduction, which goes unnoticed where teams take turns.
static void reduction_that_teams_share(int count) {
  long sum = 0;
#pragma omp target teams num_teams(100000) map(sum)
  {
    int is_first = omp_get_team_num() == 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < count; i++) sum += 1 + is_first;
  }
  CHECK_EQUAL(sum, 100001 * count);
}

// Each team waits for the one before it, as a scan with look-back does.
static void teams_that_wait(void) {
  int done = 0;
#pragma omp target teams num_teams(6) map(done)
  {
    while (__atomic_load_n(&done, __ATOMIC_ACQUIRE) != omp_get_team_num()) {}
    __atomic_fetch_add(&done, 1, __ATOMIC_RELEASE);
  }
  CHECK_EQUAL(done, 6);
}

static void a_team_for_each_core(void) {
  int teams = 0, level = 0, cores = omp_get_num_procs();
#pragma omp target teams reduction(+ : teams) reduction(max : level)
  teams += omp_get_team_num() >= 0, level = omp_get_level() + omp_get_thread_num();
  CHECK_EQUAL(teams, cores < omp_get_max_threads() ? cores : omp_get_max_threads());
  CHECK_EQUAL(level, 0);
}

int main(int one, char **) {
  in_the_style_of_cuda();
  scalars_that_should_be_private(500 * one);
  threads_that_wait();
  waits_in_disguise(one - 1);
#ifdef __OPTIMIZE__
  reduction_that_teams_share(3 * one);
#endif
  teams_that_wait();
  a_team_for_each_core();
}
