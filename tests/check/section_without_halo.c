// A stencil reads the element before its section.
int main(void) {
  double in[50], out[50];
  for (int i = 0; i < 50; i++) in[i] = i;
#ifdef FIXED
#pragma omp target teams distribute parallel for map(to : in[0 : 50]) map(from : out[1 : 49])
#else
#pragma omp target teams distribute parallel for map(to : in[1 : 49]) map(from : out[1 : 49])
#endif
  for (int i = 1; i < 50; i++)
    out[i] = in[i] - in[i - 1]; // error: out-of-bounds in
  return out[1] != 1;
}
