// Serial code with every shape of control flow around its parallel regions, against a serial run.
// seeds: 3
#include "check.h"

enum { WIDTH = 40 };

static void work(int seed, int threads, unsigned *cells, unsigned *log) {
  unsigned state = seed, history[4] = {1, 2, 3, 4};
  int logged = 0;
  for (int round = 0;; round++) {
    // Only the main thread needs this loop, but all need its result.
    for (int i = 0; i < round % 3; i++) log[logged++ % WIDTH] += state = state * 5 + cells[i];
    history[state % 4] += round;
    if (round > 6 && state % 3 == 0 || round == 12) break;
    switch (history[round % 4] % 4) {
    case 0:
      continue;
    case 1:
#pragma omp parallel for num_threads(threads) if (round % 2)
      for (int i = 0; i < WIDTH; i++) cells[i] += state + i;
      break;
    case 2:
      do {
        unsigned sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(3)
        for (int i = 0; i < WIDTH; i++) sum += cells[i] ^ state;
        state = sum + cells[WIDTH - 1]++;
      } while (state % 4 == 1 && logged++ < 20);
      if (state % 7 == 0) return;
      [[fallthrough]];
    default:
      cells[state % WIDTH] ^= history[1];
#pragma omp parallel num_threads(threads)
      {
#pragma omp for
        for (int i = 0; i < WIDTH; i++) log[i] += cells[WIDTH - 1 - i];
#pragma omp single
        state += log[round];
      }
    }
  }
  log[0] ^= state;
}

int main(void) {
  enum { TEAMS = 6 };
  FOR_EACH_TEAM_SIZE(size) {
    unsigned actual[TEAMS][2][WIDTH] = {0}, expected[TEAMS][2][WIDTH] = {0};
#pragma omp target teams distribute num_teams(2) thread_limit(size)
    for (int i = 0; i < TEAMS; i++) work(i + size, size / 2 + i + 1, actual[i][0], actual[i][1]);
    for (int i = 0; i < TEAMS; i++) work(i + size, 1, expected[i][0], expected[i][1]);
    CHECK(memcmp(actual, expected, sizeof actual) == 0);
  }
}
