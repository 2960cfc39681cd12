// Each instance of a variable template is a variable of its own, and a constant one stays a constant.
#include "check.h"
#include <type_traits>

template <int> int counts[2];
template <class T> T scale = 1;
template <class T> constexpr T third = T(1) / 3;

int main() {
  int traits[2];
  double exact;
  scale<long> = 20;
#pragma omp target map(counts<0>, counts<1>) map(from : traits, exact)
  {
    counts<0>[0] = scale<int>, counts<1>[0] = scale<long>;
    traits[0] = std::is_integral_v<int>;
    if constexpr (!std::is_integral_v<double>) traits[1] = 5;
    exact = third<float>, exact = third<double>;
  }
  CHECK(counts<0>[0] == 1 && counts<1>[0] == 20 && traits[0] == 1 && traits[1] == 5 && exact == 1.0 / 3);

#pragma omp parallel num_threads(1) private(scale<int>)
  scale<int> = 3, counts<0>[1] = scale<long>;
  CHECK(scale<int> == 1 && counts<0>[1] == 20);
}
