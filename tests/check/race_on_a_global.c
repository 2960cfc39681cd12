// A function keeps its scratch value in a global.
#pragma omp begin declare target
int scratch;

int twice(int value) {
#ifdef FIXED
  int scratch;
#endif
  scratch = value; // error: data-race scratch
  return 2 * scratch;
}
#pragma omp end declare target

int main(void) {
  int a[100];
#pragma omp target teams distribute parallel for map(from : a)
  for (int i = 0; i < 100; i++)
    a[i] = twice(i);
  return a[7] != 14;
}
