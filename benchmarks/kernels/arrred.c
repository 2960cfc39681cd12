// The sums of eight columns: a reduction over an array section.
void arrred(int n, const float *restrict a, float *restrict s) {
#pragma omp target teams distribute parallel for reduction(+: s[0:8]) map(to: a[0:n*8]) map(tofrom: s[0:8])
  for (int i = 0; i < n; i++)
    for (int k = 0; k < 8; k++) s[k] += a[i*8+k];
}
int main(void) {
  enum { N = 1 << 12 }; static float a[N*8]; float s[8] = {0}; int bad = 0;
  for (int i = 0; i < N*8; i++) a[i] = i % 8;
  arrred(N, a, s);
  for (int k = 0; k < 8; k++) bad += s[k] != k * N;
  return bad != 0;
}
