// `scan` by a whole team, and by one thread for what cannot be moved as bytes.
// seeds: 3
// ptx: shfl.sync.up
#include "check.h"

enum { COUNT = 1100, HOST_COUNT = 50000 };

// Composition does not commute, so it shows any mistake in the order.
struct Affine {
  unsigned scale, offset;
  unsigned char depth;
};
static Affine then(Affine a, Affine b) {
  return {a.scale * b.scale, a.offset * b.scale + b.offset, (unsigned char)(a.depth + b.depth)};
}
#pragma omp declare reduction(then : Affine : omp_out = then(omp_out, omp_in)) initializer(omp_priv = {1, 0, 0})
static Affine map_of(int i) { return {2u * i + 1, (unsigned)i, 1}; }

struct Counted {
  int value = 0;
  const Counted *self = this;
  Counted() {}
  Counted(const Counted &other) : value(other.value) {}
  Counted &operator+=(const Counted &other) { return value += other.self->value, *this; }
  Counted &operator=(const Counted &other) { return value = other.value, *this; }
  Counted &operator++() { return value++, *this; }
  operator int() const { return value; }
};
#pragma omp declare reduction(+ : Counted : omp_out += omp_in)

template <class T> static void count_up(int size) {
  int seen[40], last;
#pragma omp target map(from : seen, last)
  {
    T total = T();
#pragma omp parallel for num_threads(size) reduction(inscan, + : total)
    for (int i = 0; i < 40; i++) {
      ++total;
#pragma omp scan inclusive(total)
      seen[i] = total;
    }
    last = total;
  }
  for (int i = 0; i < 40; i++) CHECK_EQUAL(seen[i], i + 1);
  CHECK_EQUAL(last, 40);
}

static void on_the_host() {
  static long sums[HOST_COUNT];
  long sum = 5;
#pragma omp parallel for simd num_threads(3) reduction(inscan, + : sum)
  for (int i = 0; i < HOST_COUNT; i++) {
    sums[i] = sum;
#pragma omp scan exclusive(sum)
    sum += i;
  }
  for (long i = 0; i < HOST_COUNT; i++) CHECK_EQUAL(sums[i], 5 + i * (i - 1) / 2);
  CHECK_EQUAL(sum, 5 + HOST_COUNT * (HOST_COUNT - 1l) / 2);
}

int main() {
  FOR_EACH_TEAM_SIZE(size) {
    static Affine maps[COUNT];
    static int in_place[COUNT], owners[COUNT];
    static short peaks[COUNT];
    Affine composed = {3, 4, 0};
    short peak = -5;
    int sum = 7, last = -1, untouched = 9, pair[2] = {0, 10}, seconds[5], zero = 0;
    for (int i = 0; i < COUNT; i++) in_place[i] = i;
#pragma omp target parallel num_threads(size) map(composed, peak, sum, last, untouched)
    {
      CHECK(omp_get_num_threads() == size);
#pragma omp for reduction(inscan, then : composed) reduction(inscan, max : peak) lastprivate(last) collapse(2) nowait
      for (int row = 0; row < COUNT / 10; row++)
        for (int column = 0; column < 10; column++) {
          composed = then(composed, map_of(10 * row + column));
          if ((10 * row + column) * 37 % 1009 > peak) peak = (10 * row + column) * 37 % 1009;
#pragma omp scan inclusive(composed, peak)
          last = 10 * row + column;
          maps[last] = composed, peaks[last] = peak, owners[last] = omp_get_thread_num();
        }
      int kept;
#pragma omp for reduction(inscan, + : sum) private(kept)
      for (int i = 0; i < COUNT; i++) {
        kept = in_place[i];
#pragma omp scan init_complete
        in_place[i] = sum;
#pragma omp scan exclusive(sum)
        sum += kept;
      }
#pragma omp for reduction(inscan, + : untouched)
      for (int i = 0; i < zero; i++) {
        untouched++;
#pragma omp scan inclusive(untouched)
        owners[i] = untouched;
      }
#pragma omp for reduction(inscan, + : pair)
      for (int i = 0; i < 5; i++) {
        pair[0]++, pair[1] += 2;
#pragma omp scan inclusive(pair)
        seconds[i] = pair[1];
      }
    }
    Affine expected = {3, 4, 0};
    int highest = 0, last_owner = 0;
    for (int i = 0; i < COUNT; i++) {
      expected = then(expected, map_of(i));
      if (i * 37 % 1009 > highest) highest = i * 37 % 1009;
      if (owners[i] > last_owner) last_owner = owners[i];
      CHECK(maps[i].scale == expected.scale && maps[i].offset == expected.offset);
      CHECK(maps[i].depth == expected.depth && peaks[i] == highest);
      CHECK_EQUAL(in_place[i], 7 + i * (i - 1) / 2);
    }
    CHECK(composed.offset == expected.offset && peak == highest && last == COUNT - 1);
    CHECK(sum == 7 + COUNT * (COUNT - 1) / 2 && untouched == 9 && last_owner == size - 1);
    CHECK(pair[0] == 5 && seconds[0] == 12 && seconds[4] == 20);
    count_up<double>(size);
    count_up<Counted>(size);
  }
  on_the_host();
}
