// A mapping that outgrows an earlier one names the variable and both lines.
// devices: sim
// status: 1
// stderr: samples
int main(void) {
  int samples[8] = {0};
#pragma omp target enter data map(to : samples[0 : 4]) // stderr: samples
#pragma omp target map(samples[2 : 6]) // stderr: samples
  samples[2] = 1;
}
