// A scalar with no clause is firstprivate.
int main(void) {
  int found = 0, values[4] = {3, 1, 4, 1};
#ifdef FIXED
#pragma omp target map(tofrom : found)
#else
#pragma omp target
#endif
  for (int i = 0; i < 4; i++)
    if (values[i] == 4) found = i;
  return found != 2; // error: stale-on-host found
}
