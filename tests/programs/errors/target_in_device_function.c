// A device directive that device code reaches through a call.
static void inner(int *x) {
#pragma omp target map(x[:1]) // error: a device directive cannot run on a GPU
  ++*x;
}

int main(void) {
  int x = 0;
#pragma omp target map(x)
  inner(&x);
}
