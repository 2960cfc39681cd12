// A `declare target` pointer is updated, which copies the host's address.
#pragma omp declare target
float *table;
#pragma omp end declare target
int main(void) {
  float storage[4] = {1, 2, 3, 4}, last = 0;
  table = storage;
#ifdef FIXED
#pragma omp target enter data map(to : table[0 : 4])
#else
#pragma omp target update to(table)
#endif
#pragma omp target map(from : last)
  last = table[3]; // error: host-pointer table
  return last != 4;
}
