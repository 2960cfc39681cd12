// Iterators, classes and templates in loops, tasks and reductions on the host.
// devices: host
// flags: -std=c++20
#include <algorithm>
#include <complex>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "check.h"

namespace merging {
using List = std::vector<int>;
#pragma omp declare reduction(append : List : omp_out.insert(omp_out.end(), omp_in.begin(), omp_in.end()))
#pragma omp declare reduction(add : List : std::transform(omp_out.begin(), omp_out.end(), omp_in.begin(), omp_out.begin(), std::plus<int>())) \
    initializer(omp_priv = decltype(omp_orig)(omp_orig.size()))
} // namespace merging

struct Histogram {
  static std::string label;
#pragma omp threadprivate(label)
  int total = 0, last = 0;
  void count(const std::vector<int> &values) {
#pragma omp parallel for reduction(+ : total) lastprivate(last) num_threads(3)
    for (auto value = values.rbegin(); value != values.rend(); ++value) this->total += last = *value;
  }
};
std::string Histogram::label = "fresh";

template <class Index> int below(double bound) {
  int count = 0;
#pragma omp parallel for reduction(+ : count)
  for (Index index = -2; index < bound; index++) count++;
  return count;
}

template <class T> T product(const std::vector<T> &factors) {
  T result = 1;
#pragma omp taskloop reduction(* : result) grainsize(2) shared(factors)
  for (const auto &factor : factors) result *= factor;
  return result;
}

int main() {
  std::vector<int> values{5, 6, 7, 8}, all, bins(2);
#pragma omp parallel for reduction(merging::append : all) reduction(merging::add : bins) num_threads(3)
  for (int value : values) all.push_back(value), bins[value % 2]++;
  std::sort(all.begin(), all.end());
  CHECK(all == values && bins == std::vector<int>({2, 2}));

  Histogram histogram;
  histogram.count(values);
  CHECK(histogram.total == 26 && histogram.last == 5);
  CHECK(below<long>(2.5) == 5 && below<int>(2) == 4);
  CHECK(product(std::vector<std::complex<double>>(6, {0, 1})) == -1.0);

  Histogram::label = "primary";
  std::map<int, std::string> labels;
#pragma omp parallel num_threads(2)
#pragma omp critical
  labels[omp_get_thread_num()] = Histogram::label;
  CHECK(labels[0] == "primary" && labels[1] == "fresh");

  auto owner = std::make_shared<int>(0);
  auto spawn = [&](auto amount) {
    auto held = owner;
    std::string words[2] = {"a", std::string(40, 'b')};
#pragma omp task
#pragma omp atomic
    *held += amount + words[1].size();
  };
#pragma omp parallel num_threads(2)
#pragma omp masked
  spawn(1), spawn(2L);
  CHECK(*owner == 83 && owner.use_count() == 1);
}
