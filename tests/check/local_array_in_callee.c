// A function is told the wrong length of its caller's array.
static float sum(const float *values, int count) {
  float total = 0;
  for (const float *end = values + count; values != end; values++)
    total += *values; // error: out-of-bounds weights
  return total;
}

int main(void) {
  float total;
#pragma omp target map(from : total)
  {
    float weights[3] = {1, 2, 3};
#ifdef FIXED
    total = sum(weights, sizeof weights / sizeof *weights);
#else
    total = sum(weights, sizeof weights);
#endif
  }
  return total != 6;
}
