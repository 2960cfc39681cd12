// Loops of every index type and direction, up to the limits of their types.
#include "check.h"
#include <limits.h>

// Runs a loop serially and on the device, and compares the counts and the sums of `value`.
#define SAME(value, ...)                                                                           \
  do {                                                                                             \
    unsigned long long count = 0, sum = 0, device_count = 0, device_sum = 0;                       \
    __VA_ARGS__ count++, sum += (value);                                                           \
    _Pragma("omp target teams distribute parallel for reduction(+ : device_count, device_sum)")    \
    __VA_ARGS__ device_count++, device_sum += (value);                                             \
    CHECK_EQUAL(device_count, count);                                                              \
    CHECK_EQUAL(device_sum, sum);                                                                  \
  } while (0)

int main(int argument_count, char **arguments) {
  int one = argument_count;
  SAME(i, for (int i = 5; i < one; i++));
  SAME(i, for (int i = 100; i >= -100; i -= 7 * one));
  SAME(i, for (int i = INT_MAX - 300; i < INT_MAX; i += one));
  SAME(i, for (int i = INT_MIN + 300; INT_MIN < i; --i));
  SAME(i, for (int i = -2000000000; i < 2000000000; i = i + 100000000));
  SAME(i, for (unsigned i = UINT_MAX - 99; i <= UINT_MAX - one; i++));
  SAME(i, for (unsigned i = 99; i > 0; i -= 3));
  SAME(i, for (long i = LONG_MAX - 1000; i < LONG_MAX - 10; i += 9));
  SAME(i, for (size_t i = (1ul << 40) + 77; i != 1ul << 40; i--));
  SAME(i, for (signed char i = -120; i < 120; i++));

  int values[50] = {0}, *begin = values;
#pragma omp target teams distribute parallel for map(begin[ : 50])
  for (int *at = begin + 49; at > begin + 3; at -= 2) *at = at - begin;
  CHECK(values[49] == 49 && values[48] == 0 && values[5] == 5 && values[3] == 0);
}
