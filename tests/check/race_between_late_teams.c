// These teams come after the first few, and so may run on different threads of the host.
#include <stdlib.h>

#ifdef FIXED
#define FAULTY 0
#else
#define FAULTY 1
#endif

int main(void) {
  enum { N = 1 << 18, RARE = 200000, OTHER = 77777 };
  int *a = calloc(N, sizeof *a), *b = calloc(N, sizeof *b), last = 0, found = 0, limit = 1;
  char *bytes = calloc(N, 1);
  double product = 1;
#pragma omp target teams distribute parallel for map(tofrom : a[0 : N], bytes[0 : N], last, found, limit) \
    map(to : b[0 : N]) reduction(* : product)
  for (int i = 0; i < N; i++) {
    a[i] += b[i * 7 % N] + limit;
    bytes[i] = 1;
    product *= a[i] ? 1 : 2;
    if (FAULTY && i == RARE)
      b[5] = 0; // error: data-race b
    if (FAULTY && i == RARE)
      bytes[OTHER] = 2; // error: data-race bytes
    if (FAULTY && i == RARE)
      limit = 1; // error: data-race limit
    if (i == RARE || (FAULTY && i == OTHER))
      last = i; // error: data-race last
    if (i == RARE || (FAULTY && i == OTHER))
      found = 1; // note: same-value-race found
  }
  return a[N - 1] != 1 || last != RARE || !found || product != 1;
}
