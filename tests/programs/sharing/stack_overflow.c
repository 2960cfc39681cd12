// A full sharing stack is an error that says what to do.
// devices: sim
// not-cpu: it has no sharing stack
// env: WARPLINE_SHARING_STACK_SIZE=1k
// status: 1
// stderr: raise WARPLINE_SHARING_STACK_SIZE
int main(int count, char **) {
#pragma omp target map(count)
  {
    int cells[1000 * count]; // stderr: the stack for shared locals is full
#pragma omp parallel for
    for (int i = 0; i < 1000; i++) cells[i] = i;
    count = cells[0];
  }
  return count;
}
