// Members, templates, lambdas and the host's library in a region of reverse offload.
#include "check.h"
#include <string>

#pragma omp requires reverse_offload

struct Counted {
  int copies = 0;
  Counted() = default;
  Counted(const Counted &other) : copies(other.copies + 1) {}
};

template <class T> struct Gauge {
  T value;
  int digits;
  void measure() {
#pragma omp target device(ancestor : 1) map(always, tofrom : value, digits)
    digits = std::to_string((long)value).size();
  }
};

template <class F> void on_host(F work) {
#pragma omp target device(ancestor : 1)
  work();
}

int main() {
  Gauge<float> mapped = {1, 0};
  Counted given;
#pragma omp target firstprivate(given)
  {
    Gauge<int> local = {12345, 0};
    local.measure();
    CHECK_EQUAL(local.digits, 5);
    mapped.value = 100;
    mapped.measure();

    int length = 0, repeats = 4;
    on_host([&length, repeats] { length = std::string(repeats, 'x').size(); });
    CHECK_EQUAL(length, 4);

    Counted counted;
#pragma omp target device(ancestor : 1) firstprivate(counted) map(from : length)
    length = counted.copies;
    CHECK_EQUAL(length, 1);

    // A firstprivate variable has no original on the host.
    given.copies = 9;
#pragma omp target device(ancestor : 1) map(from : length)
    length = given.copies;
    CHECK_EQUAL(length, 9);
  }
  CHECK_EQUAL(mapped.digits, 3);
}
