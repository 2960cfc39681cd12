// A small C++ program with four standard headers, for measuring the time that a build takes.

#include <algorithm>
#include <cmath>
#include <iostream>
#include <vector>

int main() {
  std::vector<float> values(1 << 16, 4);
  float *x = values.data();
  int n = values.size();
#pragma omp target teams distribute parallel for map(x[0:n])
  for (int i = 0; i < n; i++) x[i] = std::min(std::sqrt(x[i]), 3.0f);
  std::cout << x[0] << '\n';
}
