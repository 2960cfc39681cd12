// What idle lanes must not do, and what a gang must do as if its threads ran apart.
// levels: -O2
// devices: host
// generic: no
// flags: -fopenmp-force-lanes -mprefer-vector-width=256
#include <limits.h>
#include <sys/mman.h>

#include "check.h"

enum { PAGE = 4096, N = 77 };

static char *reserve(size_t bytes) {
  char *memory = mmap(0, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CHECK(memory != MAP_FAILED);
  return memory;
}

static void *open_page(char *page) {
  CHECK(!mprotect(page, PAGE, PROT_READ | PROT_WRITE));
  return page;
}

// The arrays end where the page does, and the first lanes' elements would lie before it.
static void edges_of_memory(int count) {
  char *page = open_page(reserve(3 * PAGE) + PAGE);
  int *first = (int *)page, *last = (int *)(page + PAGE) - (3 * count - 2), sum = 0;
  char *bytes = page + PAGE - count;
#pragma omp target teams distribute parallel for reduction(+ : sum) is_device_ptr(first, last, bytes)
  for (int i = 0; i < count; i++) {
    if (i >= 5) first[i - 5] += i;
    sum += last[3 * i] + bytes[i] + last[3 * count - 3 - i];
  }
  CHECK_EQUAL(sum, 0);
  for (int i = 0; i < count; i++) CHECK_EQUAL(first[i], i + 5 < count ? i + 5 : 0);
}

// An unsigned index wraps around in the middle of a gang.
static void wrapping_index(unsigned start) {
  char *bytes = reserve(1ul << 32);
  open_page(bytes), open_page(bytes + (1ul << 32) - PAGE);
#pragma omp target teams distribute parallel for is_device_ptr(bytes)
  for (unsigned i = 0; i < N; i++) bytes[start + i] += i;
  for (unsigned i = 0; i < N; i++) CHECK_EQUAL(bytes[start + i], i);
}

static void divisions(int least) {
  long quotients[N];
  int divisors[N];
  for (int i = 0; i < N; i++) divisors[i] = i % 5 - 2;
#pragma omp target teams distribute parallel for map(from : quotients)
  for (int i = 0; i < N; i++) {
    int by = divisors[i];
    quotients[i] = by && by != -1 ? least / by + (long)least * i % by + (UINT_MAX - i) / (by + 3u) : 0;
  }
  for (int i = 0; i < N; i++) {
    int by = divisors[i];
    CHECK_EQUAL(quotients[i], by && by != -1 ? least / by + (long)least * i % by + (UINT_MAX - i) / (by + 3u) : 0);
  }
}

// These depend on earlier iterations, which their clauses keep on one thread.
static void orders_that_clauses_promise(int one) {
  int chain[N] = {0};
#pragma omp target parallel for num_threads(one)
  for (int i = 1; i < N; i++) chain[i] = chain[i - 1] + 1;
  CHECK_EQUAL(chain[N - 1], N - 1);
#pragma omp target teams distribute num_teams(one)
  for (int i = 1; i < N; i++) chain[i] = chain[i - 1] + 2;
  CHECK_EQUAL(chain[N - 1], 2 * (N - 1));
#pragma omp target parallel for if (parallel : !one)
  for (int i = 1; i < N; i++) chain[i] = chain[i - 1] + 3;
  CHECK_EQUAL(chain[N - 1], 3 * (N - 1));
#pragma omp target parallel for schedule(static, 7)
  for (int i = 0; i < N; i++) chain[i] = i % 7 ? chain[i - 1] + 1 : 0;
  for (int i = 0; i < N; i++) CHECK_EQUAL(chain[i], i % 7);
#pragma omp target parallel for schedule(static, 1) num_threads(3)
  for (int i = 0; i < N; i++) chain[i] = i < 3 ? 0 : chain[i - 3] + 1;
  for (int i = 0; i < N; i++) CHECK_EQUAL(chain[i], i / 3);
  int next = -1;
#pragma omp target parallel for schedule(static) firstprivate(next) num_threads(16)
  for (int i = 0; i < N; i++) chain[i] = next = next < 0 ? i : next + 1;
  for (int i = 0; i < N; i++) CHECK_EQUAL(chain[i], i);
}

// The program can count these, though it never asks for a number.
static void members_that_count_themselves(void) {
  int threads = 0, teams = 0;
#pragma omp target parallel num_threads(5) reduction(+ : threads)
  {
    threads += 1;
#pragma omp for
    for (int i = 0; i < N; i++) threads += 10;
  }
#pragma omp target teams num_teams(7) reduction(+ : teams)
  {
#pragma omp distribute
    for (int i = 0; i < N; i++) teams += 10;
    teams++;
  }
  CHECK_EQUAL(threads, 10 * N + 5);
  CHECK_EQUAL(teams, 10 * N + 7);
}

static int sum_below(int end) {
  static int sums[N];
#pragma omp for reduction(+ : sums[end : 1])
  for (int i = 0; i < end; i++) sums[end] += i;
  return sums[end];
}

// Each of these inner reductions has one thread, which is a lane.
static void reductions_inside_lanes(void) {
  int orphaned[N], nested[N];
#pragma omp target teams distribute map(from : orphaned)
  for (int i = 0; i < N; i++) orphaned[i] = sum_below(i);
#pragma omp target teams distribute parallel for map(from : nested)
  for (int i = 0; i < N; i++) {
    int sum = 0;
#pragma omp parallel reduction(+ : sum)
    for (int k = omp_get_thread_num(); k < i; k += omp_get_num_threads()) sum += k;
    nested[i] = sum;
  }
  for (int i = 0; i < N; i++) CHECK(orphaned[i] == i * (i - 1) / 2 && nested[i] == orphaned[i]);
}

// The idle lanes' counters would overflow.
static void limits(int most) {
  unsigned char results[N];
#pragma omp target teams distribute parallel for map(from : results)
  for (int i = most - N; i < most; i++) results[most - 1 - i] = (most - 1 - i) * 2.5f;
  for (int i = 0; i < N; i++) CHECK_EQUAL(results[i], (int)(i * 2.5f));
}

// The threads get to one barrier in different iterations, and none may pass it early.
static void barrier_in_different_iterations(void) {
  int seen[32];
#pragma omp target parallel num_threads(32) map(from : seen)
  {
    int own = omp_get_thread_num();
    static int posted[32];
    for (int turn = 0; turn < 3; turn++)
      if (turn == own % 3) {
        posted[own] = own + 1;
#pragma omp barrier
        seen[own] = posted[own ^ 1];
      }
  }
  for (int own = 0; own < 32; own++) CHECK_EQUAL(seen[own], (own ^ 1) + 1);
}

// As CUDA allows, the threads beyond the end miss the barrier.
static void barrier_that_some_miss(int count) {
  int seen[64] = {0};
#pragma omp target teams num_teams(1) thread_limit(64)
  {
    int posted[64];
#pragma omp parallel num_threads(64)
    {
      int own = omp_get_thread_num();
      if (own < count) {
        posted[own] = own + 1;
#pragma omp barrier
        seen[own] = posted[count - 1 - own];
      }
    }
  }
  for (int own = 0; own < 64; own++) CHECK_EQUAL(seen[own], own < count ? count - own : 0);
}

// Together these private arrays are larger than a thread's stack.
static void large_frames(int threads) {
  long sum = 0;
#pragma omp target teams num_teams(2) thread_limit(threads) reduction(+ : sum)
#pragma omp parallel num_threads(threads) reduction(+ : sum)
  {
    int own = omp_get_thread_num(), kept[3000];
    for (int i = 0; i < 3000; i++) kept[i] = own + i;
#pragma omp barrier
    sum += kept[own % 100] - own % 100;
  }
  CHECK_EQUAL(sum, threads * (threads - 1));
}

// A static schedule and a number of threads say which thread's variables each iteration finds.
static void private_variables_that_last(int count) {
  int copied[16], marked[16] = {0}, counted[64], summed[64], sum;
#pragma omp target parallel num_threads(16) map(from : copied, counted)
  {
    int kept;
#pragma omp for schedule(static)
    for (int i = 0; i < count; i++) kept = i;
#pragma omp for schedule(static)
    for (int i = 0; i < count; i++) copied[i] = kept;
    marked[kept] = 1;
    int turns = 0, *pointer = &turns;
#pragma omp for schedule(static, 1)
    for (int i = 0; i < 4 * count; i++) counted[i] = ++*pointer;
  }
#pragma omp target parallel for num_threads(16) schedule(static, 1) private(sum) map(from : summed)
  for (int i = 0; i < 4 * count; i++) summed[i] = sum = i < 16 ? i : sum + 16;
  for (int i = 0; i < 16; i++) CHECK(copied[i] == i && marked[i]);
  for (int i = 0; i < 64; i++) CHECK(counted[i] == 1 + i / 16 && summed[i] == i);
}

// Each thread's array must be gone before the next thread's is made.
static void arrays_of_variable_length(int length) {
  long sum = 0;
#pragma omp target teams num_teams(1) thread_limit(1024) map(sum)
#pragma omp parallel num_threads(1024) reduction(+ : sum)
  {
    int own = omp_get_thread_num();
    volatile char kept[length];
    kept[0] = kept[length - 1 - own] = 1;
    sum += kept[0] + kept[length - 1 - own];
  }
  CHECK_EQUAL(sum, 2048);
}

// One lane runs each of these blocks, but different ones leave the loop at different times.
static void code_for_one_lane(int one) {
  int found[32] = {0}, tickets = 0;
#pragma omp target parallel num_threads(32) map(found, tickets)
  {
    int own = omp_get_thread_num(), row[8], turn;
    for (int k = 0; k < 8; k++) row[k] = own * k;
    for (turn = 0; turn < 40 * one; turn++)
      if (own == turn) {
        row[turn % 8] += __atomic_fetch_add(&tickets, 1, __ATOMIC_RELAXED) < 32;
        if (row[one] % 3) break;
      }
    found[own] = row[own % 8] * 100 + turn;
  }
  for (int own = 0; own < 32; own++)
    CHECK_EQUAL(found[own], (own * (own % 8) + 1) * 100 + ((own + (own % 8 == 1)) % 3 ? own : 40));
}

int main(int one, char **) {
  private_variables_that_last(16 * one);
  arrays_of_variable_length(40000 * one);
  code_for_one_lane(one);
  for (int count = 6; count < 70; count++) edges_of_memory(count);
  wrapping_index(-21 * one);
  divisions(INT_MIN * one);
  orders_that_clauses_promise(one);
  members_that_count_themselves();
  reductions_inside_lanes();
  limits(INT_MAX * one);
  barrier_in_different_iterations();
  barrier_that_some_miss(43 * one);
  large_frames(1001 * one);
}
