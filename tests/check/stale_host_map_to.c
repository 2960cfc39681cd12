// The results are never copied back.
int main(void) {
  int squares[32] = {0};
#ifdef FIXED
#pragma omp target teams distribute parallel for map(from : squares)
#else
#pragma omp target teams distribute parallel for map(to : squares)
#endif
  for (int i = 0; i < 32; i++) squares[i] = i * i;
  return squares[5] != 25; // error: stale-on-host squares
}
