// A requirement that a directive needs must be stated.
void work(int x) {
#pragma omp target device(ancestor : 1) // error: needs `reverse_offload`
  x++;
}
