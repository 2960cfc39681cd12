// Neighbouring bits share a byte; neighbouring bytes share nothing.
int main(void) {
  unsigned char marks[256] = {0};
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 256; i++)
#ifdef FIXED
    marks[i] |= 1;
#else
    marks[i / 8] |= 1 << i % 8; // error: data-race marks
#endif
  return !marks[31];
}
