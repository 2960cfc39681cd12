// Every thread adds to one mapped sum.
int main(void) {
  int sum = 0;
#ifdef FIXED
#pragma omp target teams distribute parallel for map(tofrom : sum) reduction(+ : sum)
#else
#pragma omp target teams distribute parallel for map(tofrom : sum)
#endif
  for (int i = 0; i < 1000; i++)
    sum += i; // error: data-race sum
  return sum != 499500;
}
