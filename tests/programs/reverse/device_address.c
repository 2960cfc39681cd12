// A pointer to what only the device has is refused where the host would follow it.
// levels: -O2
// devices: sim
// not-cpu: the host can reach its memory
// status: 1
// output: the host's own 1
#pragma omp requires reverse_offload
#include <stdio.h>

int main(void) {
  const char *text = "the host's own";
#pragma omp target
  {
    const char *message = "the device's";
#pragma omp target device(ancestor : 1) firstprivate(message)
    printf("%s %d\n", text, message != NULL);
#pragma omp target device(ancestor : 1) // stderr: `message` holds an address of the device
    puts(message);
  }
}
