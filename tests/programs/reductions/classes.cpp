// Reductions of `std::complex`, and of a class that owns memory, whose copies are all destroyed.
// levels: -O2
// seeds: 3
#include "check.h"
#include <complex>

using Complex = std::complex<float>;
#pragma omp declare reduction(* : Complex : omp_out *= omp_in) initializer(omp_priv = 1)

struct Tally {
  int *counts = new int[2](), *alive;
  explicit Tally(int *alive) : alive(alive) { __atomic_fetch_add(alive, 1, __ATOMIC_RELAXED); }
  Tally(const Tally &) = delete;
  ~Tally() { delete[] counts, __atomic_fetch_sub(alive, 1, __ATOMIC_RELAXED); }
  void merge(const Tally &other) { counts[0] += other.counts[0], counts[1] += other.counts[1]; }
};
#pragma omp declare reduction(merge : Tally : omp_out.merge(omp_in)) initializer(omp_priv(omp_orig.alive))

int main() {
  FOR_EACH_TEAM_SIZE(size) {
    Complex product(2, 1);
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(size) reduction(* : product)
    for (int i = 0; i < 1101; i++) product *= Complex(0, 1);
    CHECK(product == Complex(-1, 2));

    int alive = 0, even = 0, odd = 0;
#pragma omp target thread_limit(size) map(alive, even, odd)
    {
      Tally tally(&alive);
#pragma omp parallel num_threads(size) reduction(merge : tally)
      tally.counts[omp_get_thread_num() % 2]++;
      even = tally.counts[0], odd = tally.counts[1];
    }
    CHECK(even == (size + 1) / 2 && odd == size / 2 && alive == 0);
  }
}
