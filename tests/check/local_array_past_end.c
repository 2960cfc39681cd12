// The loop over a thread's own array runs one too far.
#ifdef FIXED
enum { LAST = 3 };
#else
enum { LAST = 4 };
#endif

int main(void) {
  int out[50];
#pragma omp target teams distribute parallel for map(from : out)
  for (int i = 0; i < 50; i++) {
    int window[4];
    for (int k = 0; k <= LAST; k++)
      window[k] = i + k; // error: out-of-bounds window
    out[i] = window[i % 4];
  }
  return out[5] != 6;
}
