// An expression in a clause has the type and the value that the clause asks for, in each instance.
#include <omp.h>

enum Sizes { one = 1 };

void values(int *p, int n, float real, const omp_depend_t fixed) {
#pragma omp parallel for private(n) allocate(align(3) : n) // error: must be a power of two
  for (int i = 0; i < 4; i++);
#pragma omp simd safelen(one - 1) // error: must be positive
  for (int i = 0; i < 4; i++);
#pragma omp simd simdlen(8 * one) safelen(4) // error: must not be less than `simdlen`
  for (int i = 0; i < 4; i++);
#pragma omp for
#pragma omp tile sizes(0) // error: must be positive
  for (int i = 0; i < 4; i++);
#pragma omp target device(p) // error: `p` must be an integer
  ;
#pragma omp teams num_teams(4 : 2) // error: must not exceed the upper
  ;
#pragma omp task depend(iterator(i = 0 : n : 0), in : p[i]) // error: must not be 0
  ;
#pragma omp task depend(in : p[0 : real]) // error: `real` must be an integer
  ;
#pragma omp critical hint(omp_sync_hint_contended) // error: needs a name
  ;
#pragma omp depobj(fixed) depend(in : n) // error: that can be assigned
#pragma omp parallel shared(Sizes::one) // error: is not a variable
  ;
}

template <class T, int Alignment> void in_one_instance(T count, int *p) {
#pragma omp parallel num_threads(count) // error: `count` must be an integer
#pragma omp simd aligned(p : Alignment) // error: must be positive
  for (int i = 0; i < 4; i++);
}
template void in_one_instance<int, 16>(int, int *);
template void in_one_instance<float, 0>(float, int *);
