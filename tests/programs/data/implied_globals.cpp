// `declare target` reaches the static members of templates, and what an initialiser points to.
#include "check.h"

#pragma omp begin declare target
template <class T> struct Settings {
  static T scale;
};
template <class T> T Settings<T>::scale = 4;
static int read_scale() { return Settings<int>::scale; }
#pragma omp end declare target

static int table[2] = {1, 2};
int *second = &table[1];
#pragma omp declare target enter(second)

template <class T> struct PerThread {
  static T count;
#pragma omp threadprivate(count)
};
template <class T> T PerThread<T>::count = 7;

int main() {
  int result;
  Settings<int>::scale = 9, table[1] = 30;
#pragma omp target update to(Settings<int>::scale, table)
#pragma omp target map(from : result)
  result = read_scale() + *second;
  CHECK_EQUAL(result, 39);

#pragma omp parallel num_threads(2)
  PerThread<int>::count += 1 + omp_get_thread_num();
  CHECK_EQUAL(PerThread<int>::count, 8);
}
