// The restrictions on `device(ancestor: 1)`.
#pragma omp requires reverse_offload

void work(int x) {
#pragma omp target device(ancestor : 2) // error: only ancestor is 1
  x++;
#pragma omp target device(ancestor : 1) thread_limit(2) // error: `thread_limit` cannot stand with
  x++;
#pragma omp target parallel device(ancestor : 1) // error: can hold no OpenMP construct
  x++;
#pragma omp target device(ancestor : 1)
  {
#pragma omp atomic // error: can hold no OpenMP construct
    x++;
  }
}
