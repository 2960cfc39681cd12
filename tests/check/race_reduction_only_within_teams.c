// The threads of each team reduce, but the teams do not.
int main(void) {
  int sum = 0;
#ifdef FIXED
#pragma omp target teams distribute map(tofrom : sum) reduction(+ : sum)
#else
#pragma omp target teams distribute map(tofrom : sum)
#endif
  for (int row = 0; row < 8; row++) {
    int own = 0;
#pragma omp parallel for reduction(+ : own)
    for (int i = 0; i < 100; i++)
      own += i;
    sum += own; // error: data-race sum
  }
  return sum != 8 * 4950;
}
