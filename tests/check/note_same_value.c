// Several threads raise one flag.
int main(void) {
  int found = 0;
#pragma omp target teams distribute parallel for map(tofrom : found)
  for (int i = 0; i < 100; i++)
    if (i % 10 == 0) {
#ifdef FIXED
#pragma omp atomic write
#endif
      found = 1; // note: same-value-race found
    }
  return !found;
}
