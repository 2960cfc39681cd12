// The index is a constant, so an optimiser would drop the access.
#include <array>

int main() {
  int result;
#pragma omp target map(from : result)
  {
    std::array<int, 3> corner = {1, 2, 3};
#ifdef FIXED
    result = corner[2];
#else
    result = corner.data()[3]; // error: out-of-bounds corner
#endif
  }
  return result != 3;
}
