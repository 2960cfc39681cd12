// A test and a store are not one step.
int main(void) {
  float values[500], greatest = 0;
  for (int i = 0; i < 500; i++)
    values[i] = i * 37 % 500;
#ifdef FIXED
#pragma omp target teams distribute parallel for reduction(max : greatest)
#else
#pragma omp target teams distribute parallel for map(tofrom : greatest)
#endif
  for (int i = 0; i < 500; i++)
    greatest = values[i] > greatest ? values[i] : greatest; // error: data-race greatest
  return greatest != 499;
}
