// What a GPU cannot run is an error at its line, with the calls that lead there.
#include <stdio.h>

static void save(int value) {
  fclose(fopen("log", value ? "a" : "w")); // error: fopen
}

static double precise(double x) {
  return 1 / (x + 1e-30L); // error: long double
}

static int checked(int value) {
  if (value < 0) throw value; // error: throw
  return value;
}

int main(int count, char **) {
#pragma omp target map(count)
  save(checked(precise(count))); // error: error
}
