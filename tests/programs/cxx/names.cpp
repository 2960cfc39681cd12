// The ways in which C++ can name a variable that a region uses.
#include <array>
#include <cstring>
#include <tuple>
#include <utility>
#include <vector>

#include "check.h"

namespace physics {
double gravity = 10;
int table[3] = {1, 2, 3};
constexpr int order = 2;
} // namespace physics
int spare = 7;
const std::array<int, 2> primes = {{2, 3}};

template <class T> struct Settings { static T scale; };
template <class T> T Settings<T>::scale = 4;

template <class T> struct Base { T offset = 1; T twice(T value) const { return 2 * value; } };
template <class T> struct Derived : Base<T> {
  T &borrowed;
  std::vector<T> values;
  T *data;
  explicit Derived(T &borrowed) : borrowed(borrowed), values(8, 1), data(values.data()) {}
  T run() {
    T sum = 0;
#pragma omp target teams distribute parallel for map(to : data[ : 8]) reduction(+ : sum)
    for (int i = 0; i < 8; i++) sum += this->twice(data[i]) + this->offset + borrowed;
    return sum;
  }
};

template <int Depth> int count_cells(int n) {
  int cells = 0;
#pragma omp target teams distribute parallel for collapse(Depth) reduction(+ : cells)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) cells++;
  return cells;
}

template <class Body, class... Arguments> void launch(int n, Body body, Arguments... arguments) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) body(i, arguments...);
}

int main() {
  using namespace physics;
  int &alias = spare, result = 0;
  auto [first, second] = std::pair<int, int>(5, 6);
  const int size = 4;
#pragma omp target map(from : result)
  {
    std::array<int, size + order> local{};
    decltype(spare) copy = alias;
    copy++;
    switch (int kind = first; kind) {
    case 5: result = physics::gravity + gravity + ::physics::table[2] + second + alias + primes[1];
    }
    result += Settings<int>::scale + local.size() + __func__[0];
  }
  CHECK_EQUAL(result, 20 + 3 + 6 + 7 + 3 + 4 + 6 + 'm');

  int three = 3;
#pragma omp target map(result)
  {
    auto shifted = [=](int value) { return value + three; };
    result = shifted(1);
  }
  CHECK_EQUAL(result, 4);
  CHECK_EQUAL(Derived<int>(three).run(), 48);
  CHECK_EQUAL(count_cells<2>(5), 25);

  int squares[4] = {};
  launch(4, [&](int i, int factor, double bias) { squares[i] = i * i * factor + bias; }, 2, 1.0);
  CHECK_EQUAL(squares[3], 19);
}
