// An attached pointer outlives what it points at.
struct list {
  int *items;
};
int main(void) {
  int storage[4] = {1, 2, 3, 4}, last = 0;
  struct list list = {storage};
#pragma omp target enter data map(to : list, list.items[0 : 4])
#ifndef FIXED
#pragma omp target exit data map(release : list.items[0 : 4])
#endif
#pragma omp target map(from : last)
  last = list.items[3]; // error: use-after-unmap list.items
  return last != 4;
}
