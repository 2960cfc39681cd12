// What exists only on the device is copied to the host for the region, as its clauses say.
#include "check.h"

#pragma omp requires reverse_offload

struct Text {
  int length;
  char *letters;
  char unmapped[7];
  long sum;
};
#pragma omp declare mapper(struct Text text) map(text.length, text.letters, text.letters[:text.length], text.sum)

static int parse(const char *digits, int length) {
  int value;
#pragma omp target device(ancestor : 1) map(digits[:length + 1]) map(from : value) nowait
  sscanf(digits, "%d", &value);
  return value;
}

static int depth(int levels) {
  int below = levels ? depth(levels - 1) : 0;
#pragma omp target device(ancestor : 1) map(below)
  below += getenv("WARPLINE_DEVICE") != NULL;
  return below;
}

int main(void) {
  int count = 5000;
  struct Text outer = {0};
#pragma omp target map(to : outer)
  {
    CHECK_EQUAL(parse("-123", 4), -123);
    CHECK_EQUAL(depth(3), 4);

    // More than one payload, at an odd address.
    char *block = malloc(8 * count + 1), *odd = block + 1;
    for (int i = 0; i < 8 * count; i++) odd[i] = i % 100;
    short small = 3, own = 5, lengths[count / 1000];
    _Alignas(64) double wide[3] = {1, 2, 3};
#pragma omp target device(ancestor : 1) map(odd[:8 * count]) firstprivate(wide) private(own)
    {
      for (int i = 0; i < 8 * count; i++) odd[i] += small + wide[2];
      own = small = wide[2] = 0;
      lengths[4] = sizeof lengths + (unsigned long)wide % 64;
    }
    for (int i = 0; i < 8 * count; i++) CHECK_EQUAL(odd[i], i % 100 + 6);
    CHECK(small == 3 && own == 5 && wide[2] == 3 && lengths[4] == 10);

    struct Text text = {2, odd};
#pragma omp target device(ancestor : 1)
    text.sum = text.letters[0] + text.letters[1]++;
    CHECK(text.sum == 13 && text.letters == odd && odd[1] == 8);

    // The host's own pointer leads to the copy only while the region runs.
    outer.letters = odd;
#pragma omp target device(ancestor : 1) map(outer.letters[:2])
    outer.sum = outer.letters[1]++;
    CHECK_EQUAL(odd[1], 9);
    free(block);
  }
  CHECK(omp_get_num_devices() == 0 || outer.letters == NULL);
  CHECK_EQUAL(outer.sum, 8);
}
