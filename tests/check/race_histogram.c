// Different elements fall in the same bin.
int main(void) {
  int bins[16] = {0};
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 1600; i++) {
#ifdef FIXED
#pragma omp atomic
#endif
    bins[i * 7 % 16]++; // error: data-race bins
  }
  return bins[3] != 100;
}
