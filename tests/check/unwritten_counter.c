// A counter is mapped `from`, so it does not start at zero.
int main(void) {
  int count = 0;
#ifdef FIXED
#pragma omp target map(tofrom : count)
#else
#pragma omp target map(from : count)
#endif
  for (int i = 0; i < 10; i++)
    count += i; // error: unwritten-read count
  return count != 45;
}
