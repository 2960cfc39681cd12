// A variable is the same under every spelling: qualified, through an object, or in parentheses.
#include "check.h"

#define SET(variable, value) ((variable) = (value))

namespace search {
int latest = -1;
}

struct Walker {
  static int stride;
  int i = 1000, latest = -1;

  int walk() {
    int sum = 0;
#pragma omp parallel for num_threads(3) reduction(+ : sum) firstprivate(stride) lastprivate(conditional : latest)
    for (i = 0; i < 4; i++) {
      this->stride = 9;
      sum += this->i;
      if (i % 2 == 0) this->latest = i;
    }
    return sum;
  }
};
int Walker::stride = 1;

int main() {
  Walker walker;
  CHECK(walker.walk() == 6 && walker.latest == 2 && Walker::stride == 1);

  int found = -1, stride = 0;
#pragma omp target parallel for num_threads(7) lastprivate(conditional : found, search::latest) map(stride)
  for (int i = 0; i < 100; i++) {
    if (i % 7 == 3) SET(found, i);
    if (i % 9 == 2) search::latest = i;
    if (i == 0) stride = walker.stride;
  }
  CHECK(found == 94 && search::latest == 92 && stride == 1);

  // The counter of a `simd` loop keeps its last value.
  int counter = -1, cells[10];
#pragma omp target parallel for simd map(counter)
  for (counter = 0; counter < 10; counter++) cells[counter] = counter;
  CHECK_EQUAL(counter, 10);
#pragma omp parallel masked taskloop simd num_threads(2)
  for (counter = 0; counter < 7; counter++) cells[counter]++;
  CHECK(counter == 7 && cells[6] == 7);
}
