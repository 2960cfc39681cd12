// Header-only parts of the standard library on the device, and iterator loops.
// levels: -O2
#include "check.h"
#include <algorithm>
#include <array>
#include <complex>
#include <vector>

int main() {
  std::array<int, 6> digits{3, 1, 4, 1, 5, 9};
  std::complex<double> root, square(-4, 0);
#pragma omp target map(from : root)
  {
    std::sort(digits.begin(), digits.end(), [](int a, int b) { return a > b; });
    root = std::sqrt(square) * std::complex<double>(1, 1) / std::abs(square);
  }
  CHECK(digits[0] == 9 && digits[5] == 1);
  CHECK_NEAR(root.real(), -0.5, 1e-14);
  CHECK_NEAR(root.imag(), 0.5, 1e-14);

  std::vector<int> values(100, 1);
#pragma omp parallel for num_threads(3)
  for (auto at = values.begin(); at != values.end(); ++at) *at += at - values.begin();
  int *data = values.data(), largest = 0;
#pragma omp target teams distribute parallel for map(to : data[ : values.size()]) reduction(max : largest)
  for (size_t i = 0; i < 100; i++) largest = std::max(largest, data[i]);
  CHECK_EQUAL(largest, 100);
}
