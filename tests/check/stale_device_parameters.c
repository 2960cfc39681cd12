// A structure of parameters changes between steps.
struct parameters {
  int step;
  double rate;
};
int main(void) {
  struct parameters now = {0, 0.5};
  double total = 0;
#pragma omp target data map(to : now)
  for (int step = 0; step < 3; step++) {
    now.step = step;
#ifdef FIXED
#pragma omp target update to(now)
#endif
#pragma omp target map(total)
    total += now.step * now.rate; // error: stale-on-device now
  }
  return total != 1.5;
}
