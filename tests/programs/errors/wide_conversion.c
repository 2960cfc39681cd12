// A conversion for which a GPU has no instruction.
int main(int count, char **arguments) {
  double result;
#pragma omp target map(from : result)
  result = (__int128)count << 70; // error: cannot convert between `__int128` and floating point
  return result == 0;
}
