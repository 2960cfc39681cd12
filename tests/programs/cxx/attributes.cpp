// Directives spelt as attributes.
#include "check.h"

int main() {
  int sum = 0, threads = 0;
  [[omp::directive(target teams distribute parallel for reduction(+ : sum))]]
  for (int i = 0; i < 10; i++) sum += i;
  [[using omp: sequence(directive(parallel num_threads(3)), directive(atomic))]] threads++;
  CHECK(sum == 45 && threads == 3);
}
