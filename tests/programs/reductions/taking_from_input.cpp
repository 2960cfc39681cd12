// A combiner may take what `omp_in` owns, so those objects must not be moved as bytes.
#include "check.h"

struct Best {
  int key = -1, *value = new int(-1);
  ~Best() { delete value; }
  void take(Best &other) {
    if (other.key <= key) return;
    int *own = value;
    key = other.key, value = other.value, other.value = own;
  }
};
#pragma omp declare reduction(best : Best : omp_out.take(omp_in))

// Nor may one that knows where it lies.
struct Cursor {
  int sums[2] = {0, 0}, *at = sums;
  void add(const Cursor &other) {
    sums[0] += other.sums[0];
    if (other.at != other.sums) at = sums + 1;
  }
};
#pragma omp declare reduction(+ : Cursor : omp_out.add(omp_in))

int main() {
#pragma omp target
  {
    Cursor cursor;
#pragma omp parallel for reduction(+ : cursor) num_threads(7)
    for (int i = 0; i < 50; i++) cursor.sums[0]++;
    CHECK(cursor.sums[0] == 50 && cursor.at == cursor.sums);
  }
  FOR_EACH_TEAM_SIZE(size) {
    int found;
#pragma omp target map(from : found) thread_limit(size)
    {
      Best best;
#pragma omp parallel for reduction(best : best) num_threads(size)
      for (int i = 0; i < 50; i++) best.key = i, *best.value = 2 * i;
      found = *best.value;
    }
    CHECK_EQUAL(found, 98);
  }
}
