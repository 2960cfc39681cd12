// An unsigned counter that is tested with `!=` may pass the end of its type, as in a ring buffer.
#include "check.h"

#define RING(type, first, end, step)                                                               \
  {                                                                                                \
    unsigned long expected = 0, sum = 0;                                                           \
    type head = (first) * one, tail = (end) * one, i, last = 0;                                    \
    for (i = head; i != tail; i step) expected += i % 1000 + 1, last = i;                          \
    type wanted = last;                                                                            \
    _Pragma("omp target teams distribute parallel for reduction(+ : sum) lastprivate(i, last)")    \
    for (i = head; i != tail; i step) sum += i % 1000 + 1, last = i;                               \
    CHECK(sum == expected && i == tail && last == wanted);                                         \
  }

int main(int one, char **arguments) {
  RING(unsigned char, 250, 5, ++)
  RING(unsigned short, 3, -9, --)
  RING(unsigned, -5, 5, ++)
  RING(unsigned, 5, -5, --)
  RING(unsigned long, -300, 300, ++)
  RING(unsigned long, 10, -1, --)
  RING(signed char, -100, 100, ++)
  RING(int, 5, -5, --)
}
