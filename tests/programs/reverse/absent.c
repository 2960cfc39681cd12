// A mapping error on the way to the host names its directive, and ends the kernel.
// devices: sim
// status: 1
// stderr: absent.c:10: `local` exists only on the device
#pragma omp requires reverse_offload
int main(void) {
#pragma omp target
  {
    int local[2] = {1, 2};
#pragma omp target device(ancestor : 1) map(present, to : local)
    local[0]++;
  }
}
