// A library that reports nothing is given results that the host never received.
#include <stdio.h>
#include <stdlib.h>
int main(void) {
  char digits[8] = "1", output[8] = "";
#pragma omp target data map(to: digits, output)
  {
#pragma omp target
    digits[0] = output[0] = '7';
#ifdef FIXED
#pragma omp target update from(digits)
#endif
    long value = strtol(digits, NULL, 10); // note: stale-argument digits
    // This call replaces the stale bytes.
    snprintf(output, sizeof output, "%ld", value + 1);
  }
}
