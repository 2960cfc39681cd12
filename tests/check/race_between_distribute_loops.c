// Nothing waits for all teams between two `distribute` loops.
int main(void) {
  int a[256] = {0}, b[256] = {0};
#pragma omp target teams num_teams(4)
  {
#pragma omp distribute parallel for dist_schedule(static, 64)
    for (int i = 0; i < 256; i++)
      a[i] = i;
#ifdef FIXED
  }
#pragma omp target teams num_teams(4)
  {
#endif
#pragma omp distribute parallel for dist_schedule(static, 64)
    for (int i = 0; i < 256; i++)
      b[i] = i < 64 ? a[i + 192] : 0; // error: data-race a
  }
  return b[0] != 192;
}
