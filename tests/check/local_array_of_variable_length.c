// An index counts from -1.
int main(int count, char **arguments) {
  int length = count + 7, result;
#pragma omp target map(from : result)
  {
    int steps[length];
    steps[0] = 0;
#ifdef FIXED
    for (int i = 1; i < length; i++)
#else
    for (int i = 0; i < length; i++)
#endif
      steps[i] = steps[i - 1] + 1; // error: out-of-bounds steps
    result = steps[length - 1];
  }
  return result != 7;
}
