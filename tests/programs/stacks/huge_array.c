// An array that no device could hold is reported at its line, though its size in bytes wraps round.
// devices: sim
// not-cpu: there the size does wrap round
// status: 1
int main(int count, char **) {
  long lengths[] = {(1L << 61) + count};
#pragma omp target map(count)
  {
    volatile double cells[lengths[0]]; // stderr: stack overflow
    cells[count] = 1;
  }
}
