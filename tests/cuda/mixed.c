// CUDA works on what OpenMP has mapped, and OpenMP on what CUDA has allocated.
// With an argument, what CUDA's kernel wrote is not copied back.
#include <stdio.h>
void scale(double *on_device, int count);
double *from_cuda(const double *on_host, int count);
int main(int count, char **words) {
  double values[4] = {1, 2, 3, 4}, *mapped = values, *allocated = from_cuda(values, 4);
#pragma omp target data map(to: values)
  {
#pragma omp target is_device_ptr(allocated)
    for (int i = 0; i < 4; i++)
      values[i] += allocated[i];
#pragma omp target data use_device_ptr(mapped)
    scale(mapped, 4);
#pragma omp target update from(values) if(count == 1)
    from_cuda(values, 4);
    printf("%g\n", values[3]); // stale-on-host values
  }
}
