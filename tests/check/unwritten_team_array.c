// A team's array starts with no value.
int main(void) {
  int result;
#pragma omp target teams num_teams(1) map(from : result)
  {
    int bins[8];
#ifdef FIXED
    for (int bin = 0; bin < 8; bin++)
      bins[bin] = 0;
#endif
#pragma omp parallel for
    for (int i = 0; i < 80; i++) {
#pragma omp atomic
      bins[i % 8]++; // error: unwritten-read bins
    }
    result = bins[0] & 15;
  }
  return result != 10;
}
