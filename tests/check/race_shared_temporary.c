// A temporary that is declared outside the loop is shared by its threads.
int main(void) {
  int a[200], temporary;
#ifdef FIXED
#pragma omp target teams distribute parallel for map(from : a) private(temporary)
#else
#pragma omp target teams distribute parallel for map(from : a)
#endif
  for (int i = 0; i < 200; i++) {
    temporary = i * i; // error: data-race temporary
    a[i] = temporary + 1;
  }
  return a[10] != 101;
}
