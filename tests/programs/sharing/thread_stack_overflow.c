// A recursion that fills a thread's sharing stack is an error at the variable's line.
// devices: sim
// not-cpu: it has no sharing stack
// levels: -O2
// env: WARPLINE_SHARING_STACK_SIZE=1k
// status: 1
static int descend(int *volatile *published, int depth) {
  int cells[100]; // stderr: the stack for shared locals is full
  *published = cells;
  cells[0] = depth;
  return (depth ? descend(published, depth - 1) : 0) + cells[0];
}

int main(int count, char **) {
  int *published[40], results[40];
#pragma omp target parallel for num_threads(40)
  for (int i = 0; i < 40; i++) results[i] = descend(published + i, i == 37 ? 3 * count : 0);
}
