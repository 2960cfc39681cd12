// Header-only parts of the standard library on the device, and iterator loops.
// levels: -O2
#include "check.h"
#include <algorithm>
#include <array>
#include <complex>
#include <numeric>
#include <vector>

static int rearrange(int seed) {
  std::array<int, 12> values;
  std::iota(values.begin(), values.end(), seed);
  std::transform(values.begin(), values.end(), values.begin(), [](int x) { return x * x % 17; });
  std::rotate(values.begin(), std::max_element(values.begin(), values.end()), values.end());
  std::partial_sum(values.begin(), values.end(), values.begin());
  return std::lower_bound(values.begin(), values.end(), 50) - values.begin() + values.at(seed % 12);
}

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

  std::array<int, 40> rearranged;
#pragma omp target parallel for
  for (int i = 0; i < 40; i++) rearranged[i] = rearrange(i);
  for (int i = 0; i < 40; i++) CHECK_EQUAL(rearranged[i], rearrange(i));

  std::vector<int> values(100, 1);
#pragma omp parallel for num_threads(3)
  for (auto at = values.begin(); at != values.end(); ++at) *at += at - values.begin();
  int *data = values.data(), largest = 0;
#pragma omp target teams distribute parallel for map(to : data[ : values.size()]) reduction(max : largest)
  for (size_t i = 0; i < 100; i++) largest = std::max(largest, data[i]);
  CHECK_EQUAL(largest, 100);
}
