// The source of format-1.o, which `warpline cc -O1 -c` wrote in the first object format. Every later
// release must link and run that file as it is, so it is never built again.
int printf(const char *, ...);
int omp_is_initial_device(void);
int twice(int);

#pragma omp declare target
static int bias = 1;
#pragma omp end declare target

int main(void) {
  int values[64], total = 0, largest = 0, tasks = 0, on_host = 1;
#pragma omp target data map(from : values)
  {
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : total)
    for (int row = 0; row < 8; row++)
      for (int column = 0; column < 8; column++) total += values[8 * row + column] = twice(row) + bias;
#pragma omp target parallel num_threads(4) map(largest, tasks, on_host) nowait
    {
#pragma omp for schedule(dynamic)
      for (int cell = 0; cell < 64; cell++) {
#pragma omp critical
        if (values[cell] > largest) largest = values[cell];
      }
#pragma omp single
#pragma omp task
      tasks = 1, on_host = omp_is_initial_device();
    }
#pragma omp taskwait
  }
  printf("%d %d %d %d on the %s\n", total, largest, values[9], tasks, on_host ? "host" : "device");
}
