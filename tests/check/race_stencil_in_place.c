// Each iteration reads what its neighbour writes.
int main(void) {
  double a[300], b[300];
  for (int i = 0; i < 300; i++)
    a[i] = b[i] = i;
#pragma omp target teams distribute parallel for
  for (int i = 1; i < 299; i++)
#ifdef FIXED
    b[i] = (a[i - 1] + a[i + 1]) / 2;
#else
    a[i] = (a[i - 1] + a[i + 1]) / 2; // error: data-race a
#endif
  return b[7] != 7;
}
