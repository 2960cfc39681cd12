// The read is inside a library template, and the report shows the call.
#include <numeric>
int main() {
  int *values = new int[10]();
#ifdef FIXED
#pragma omp target map(tofrom : values[0 : 10])
#else
#pragma omp target map(to : values[0 : 10])
#endif
  for (int i = 0; i < 10; i++) values[i] = i;
  int sum = std::accumulate(values, values + 10, 0); // error: stale-on-host values
  delete[] values;
  return sum != 45;
}
