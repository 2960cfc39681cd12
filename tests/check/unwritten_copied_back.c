// The kernel writes only the interior, and `from` brings back junk for the boundary.
int main(void) {
  int out[10] = {0};
#ifdef FIXED
#pragma omp target map(tofrom : out)
#else
#pragma omp target map(from : out)
#endif
  for (int i = 1; i < 9; i++) out[i] = i;
  return out[0] != 0; // error: unwritten-read out
}
