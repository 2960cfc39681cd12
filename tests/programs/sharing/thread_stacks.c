// The threads of a region share their own variable-length arrays, from every level of a recursion.
// The stacks are released at scope exit: the rounds together would overflow them.
// seeds: 3
// env: WARPLINE_SHARING_STACK_SIZE=256
#include "check.h"

static int read_neighbour(int **published, int depth) {
  int me = omp_get_thread_num(), next = (me + 1) % omp_get_num_threads();
  int values[8 + depth];
  values[7 + depth] = 10 * me + depth;
  int below = depth ? read_neighbour(published, depth - 1) : 0;
  published[me] = values;
#pragma omp barrier
  int value = published[next][7 + depth];
#pragma omp barrier
  return below + value;
}

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    int sums[2][1024] = {0};
#pragma omp target teams num_teams(2) thread_limit(size)
    {
      int *published[1024];
#pragma omp parallel num_threads(size)
      for (int round = 0; round < 3; round++)
        sums[omp_get_team_num()][omp_get_thread_num()] += read_neighbour(published, 2);
    }
    for (int i = 0; i < 2 * size; i++) CHECK_EQUAL(sums[i / size][i % size], 3 * (30 * ((i + 1) % size) + 3));
  }
}
