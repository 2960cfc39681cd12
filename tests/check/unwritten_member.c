// One member has the wrong map type.
struct pair {
  int input, output;
};
int main(void) {
  struct pair pair = {20, 0};
#ifdef FIXED
#pragma omp target map(to : pair.input) map(from : pair.output)
#else
#pragma omp target map(alloc : pair.input) map(from : pair.output)
#endif
  pair.output = pair.input + 1; // error: unwritten-read pair.input
  return pair.output != 21;
}
