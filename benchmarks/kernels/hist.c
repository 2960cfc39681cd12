// A histogram of bytes: atomic updates.
void hist(int n, const unsigned char *restrict d, unsigned *restrict h) {
#pragma omp target teams distribute parallel for map(to: d[0:n]) map(tofrom: h[0:256])
  for (int i = 0; i < n; i++) {
#pragma omp atomic update
    h[d[i]]++;
  }
}
int main(void) {
  enum { N = 1 << 14 }; static unsigned char d[N]; static unsigned h[256]; int bad = 0;
  for (int i = 0; i < N; i++) d[i] = i;
  hist(N, d, h);
  for (int i = 0; i < 256; i++) bad += h[i] != N / 256;
  return bad != 0;
}
