// Less usual forms of valid code mean under a directive what they mean without it.
// flags: -std=c++23
// levels: -O0
#include <omp.h>

#include "check.h"

static int is_called(const char *name, const char *function = __builtin_FUNCTION()) {
  return !__builtin_strcmp(name, function);
}
struct Logged {
  int is_right;
  Logged(int, const char *function = __builtin_FUNCTION()) : is_right(is_called("names", function)) {}
};
static int log_it(Logged logged) { return logged.is_right; }

template <class T> static int before_its_variant(T thing) { return where(thing); }
struct Thing {};
static int on_device(Thing) { return 1; }
#pragma omp declare variant(on_device) match(device = {kind(nohost)})
static int where(Thing) { return 0; }

static void names() {
  int count = 0, one = 1, in_clause = 0;
#pragma omp parallel for num_threads(1) schedule(static, (in_clause = is_called("names"), 1))
  for (int i = 0; i < is_called("names") + (int)sizeof __func__; i++) {
#pragma omp atomic
    count += is_called("names") + log_it(one) + log_it(one + is_called("names"));
#pragma omp task if ((in_clause += sizeof __func__, 0))
    ;
  }
  CHECK(count == 21 && in_clause == 43);
}

static void anonymous_union() {
  union { int whole; float real; };
  whole = 1;
#pragma omp target teams distribute reduction(+ : whole)
  for (int i = 0; i < 4; i++) whole++;
#pragma omp parallel for linear(whole)
  for (int i = 0; i < 4; i++) whole++;
  CHECK_EQUAL(whole, 9);
  int sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (whole = 0; whole < 4; whole++) sum += whole;
  CHECK_EQUAL(sum, 6);
}

struct Fraction { operator double() const { return 3.5; } };
struct Unique {
  Unique() = default;
  Unique(const Unique &) = delete;
  operator long() { return 4; }
};
template <class Counter, class Bound> static int iterations(Bound &&bound) {
  int count = 0;
#pragma omp parallel for reduction(+ : count)
  for (Counter i = 0; i < bound; i++) count++;
  return count;
}

constexpr int triangle(int count) {
  int sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < count; i++) sum += i;
  return sum;
}
static_assert(triangle(4) == 6);

struct Atomics {
  long wide = 0;
  void run(int half) {
    int row[2], *place = nullptr;
    long before;
#pragma omp atomic compare
    if (place == nullptr) { place = row; }
#pragma omp atomic capture
    { before = wide; this->wide = wide + half + half; }
    CHECK(place == row && before == 0 && wide == 2l * half);
  }
};

static void explicit_object(int step) {
  auto run = [=](this auto &&, int count) {
    int sum = 0;
#pragma omp target parallel for reduction(+ : sum) firstprivate(step)
    for (int i = 0; i < count; i++) sum += step;
    return sum;
  };
  CHECK_EQUAL(run(2), 2 * step);
}

struct Scaled {
  int factor = 2;
#pragma omp declare simd uniform(this, step) linear(index : step) aligned(cells : 4 * sizeof *cells)
#pragma omp declare simd linear(ref(value)) simdlen(Width)
  template <int Width> int at(const int cells[], int index, int step, float &value) { return factor * cells[index]; }
};

int main(int count, char **) {
  alignas(16) int cells[] = {3, 4};
  float unused;
  CHECK_EQUAL(Scaled().at<4>(cells, 1, 1, unused), 8);
  int is_right;
#pragma omp target map(from : is_right)
  is_right = before_its_variant(Thing()) == !omp_is_initial_device();
  CHECK(is_right);
  names();
  anonymous_union();
  CHECK(iterations<int>(Fraction()) == 4 && iterations<short>(Unique()) == 4);
  CHECK_EQUAL(triangle(count + 3), 6);
  Atomics().run(2000000000);
  explicit_object(3);
}
