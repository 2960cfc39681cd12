// Reductions and mappers are found by C++'s rules: by scope, by qualified name, and by argument.
#include "check.h"

template <class T> static int merged(int threads) {
  T total{};
#pragma omp target parallel num_threads(threads) reduction(merge : total)
  total.value += 2;
  return total.value;
}

template <class T> static void set_last(T &buffer, double value) {
#pragma omp target map(buffer)
  buffer.data[3] = value;
}

namespace sums {
#pragma omp declare reduction(merge : int : omp_out += omp_in)
int count();
} // namespace sums

namespace peaks {
#pragma omp declare reduction(merge : int : omp_out = omp_in > omp_out ? omp_in : omp_out)
}

int sums::count() {
  int total = 0;
#pragma omp parallel num_threads(4) reduction(merge : total)
  total += 1;
  return total;
}

namespace library {
struct Tally {
  int value;
};
#pragma omp declare reduction(merge : Tally : omp_out.value += omp_in.value)

struct Buffer {
  double *data;
};
#pragma omp declare mapper(Buffer buffer) map(buffer, buffer.data[ : 4])
} // namespace library

namespace unrelated {
#pragma omp declare mapper(library::Buffer buffer) map(to : buffer, buffer.data[ : 4])
}

struct Tagged {
  long tag;
};
struct Derived : Tagged, library::Tally {};

template <class T> struct Own {
  T value;
#pragma omp declare reduction(merge : Own : omp_out.value += 10 * omp_in.value)
};

struct Highest {
#pragma omp declare reduction(highest : int : omp_out = omp_in > omp_out ? omp_in : omp_out)
};

struct Heir : Highest {
  static int last_thread() {
    int number = 0;
#pragma omp parallel num_threads(3) reduction(highest : number)
    number = omp_get_thread_num();
    return number;
  }
};

int main() {
  CHECK_EQUAL(Heir::last_thread(), 2);
  CHECK_EQUAL(sums::count(), 4);
  int sum = 0, peak = 0;
  Own<int> own = {0};
#pragma omp parallel num_threads(4) reduction(sums::merge : sum) reduction(peaks::merge : peak)
  sum = peak = 3;
#pragma omp parallel num_threads(1) reduction(Own<int>::merge : own)
  own.value = 1;
  CHECK(sum == 12 && peak == 3 && own.value == 10);
  {
    using namespace peaks;
#pragma omp parallel num_threads(4) reduction(merge : peak)
    peak = 5;
    CHECK_EQUAL(peak, 5);
  }
  CHECK(merged<library::Tally>(3) == 6 && merged<Derived>(3) == 6 && merged<Own<long>>(1) == 20);

  double storage[4] = {};
  library::Buffer buffer = {storage};
  set_last(buffer, 5);
#pragma omp target
  buffer.data[3]++;
  CHECK_EQUAL(storage[3], 6);
}
