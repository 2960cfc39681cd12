// Variants of member functions, and functions that only share a name with a base.
#include "check.h"

struct Gauge {
  int value;
  int read_on_gpu() const { return value + 100; }
#pragma omp declare variant(Gauge::read_on_gpu) match(device = {kind(gpu)})
  int read() const { return value; }
  int read(int offset) const { return value + offset; }

  Gauge &raise_twice() { return value += 2, *this; }
#pragma omp declare variant(raise_twice) match(device = {kind(gpu)})
  Gauge &raise() { return value += 1, *this; }

  int read_both() const { return read() + this->read(); }
};

struct Derived : Gauge {
  int read_on_gpu() const { return -1; }
};

struct Unrelated {
  int read() const { return 7; }
};

template <class T> struct Box {
  T held;
  T doubled() const { return 2 * held; }
#pragma omp declare variant(doubled) match(device = {kind(gpu)})
  T open() const { return held; }
};

template <class B> int open_any(const B &box) { return box.open(); }

namespace first {
int one_on_gpu(int) { return 1; }
#pragma omp declare variant(one_on_gpu) match(device = {kind(gpu)})
int flag(int) { return 0; }
int unique_on_gpu(int) { return 1; }
#pragma omp declare variant(unique_on_gpu) match(device = {kind(gpu)})
int unique(int) { return 0; }
} // namespace first

namespace second {
int flag(int) { return 5; }
} // namespace second

// A variant's name means what it does beside its base.
int one_on_gpu(int) { return -1; }
using first::flag;

int level(long) { return 0; }
#pragma omp begin declare variant match(device = {kind(gpu)})
int level(long) { return 1; }
#pragma omp end declare variant

namespace second {
int level(long) { return 5; }
} // namespace second

template <class T> int qualified(T value) { return first::unique(value); }

int main() {
  const int gpu = wants_gpu();
  int got[12] = {};
#pragma omp target map(got)
  {
    Gauge gauges[2] = {{1}, {2}}, *next = gauges;
    got[0] = (next++)->read();
    got[1] = next - gauges;
    got[2] = next->read(10);
    got[3] = gauges[0].read_both();
    got[4] = gauges[1].raise().raise().read();
    Derived derived;
    derived.value = 3;
    got[5] = derived.read();
    got[6] = Unrelated().read();
    Box<int> box = {4};
    got[7] = box.open();
    got[8] = open_any(box);
    got[9] = 10 * flag(0) + second::flag(0);
    CHECK(10 * level(0) + second::level(0) == got[9]);
    got[10] = qualified(0);
#pragma omp parallel num_threads(box.open())
#pragma omp single
    got[11] = omp_get_num_threads();
  }
  const int box = gpu ? 8 : 4;
  const int expected[12] = {1 + 100 * gpu, 1, 12,  2 + 200 * gpu, gpu ? 106 : 4, 3 + 100 * gpu,
                            7,             box, box, 5 + 10 * gpu,  gpu,           box};
  for (int i = 0; i < 12; i++) CHECK_EQUAL(got[i], expected[i]);
}
