// A relaxed flag says that the data is ready, but does not order it.
#include <omp.h>

#ifdef FIXED
#define PUBLISH _Pragma("omp atomic write release")
#define POLL _Pragma("omp atomic read acquire")
#else
#define PUBLISH _Pragma("omp atomic write")
#define POLL _Pragma("omp atomic read")
#endif

int main(void) {
  int data = 0, ready = 0, copy = 0;
#pragma omp target parallel num_threads(64) map(tofrom : data, ready, copy)
  if (omp_get_thread_num() == 0) {
    data = 42;
    PUBLISH
    ready = 1;
  } else if (omp_get_thread_num() == 63) {
    for (int seen = 0; !seen;) {
      POLL
      seen = ready;
    }
    copy = data; // error: data-race data
  }
  return copy != 42;
}
