// Every thread allocates at once. A block outlives its kernel, and another thread may free it.
// seeds: 3
#include "check.h"
#include <cstdint>
#include <new>

struct alignas(128) Aligned { int value = 7; };

struct Counted {
  int *destroyed = nullptr;
  ~Counted() { ++*destroyed; }
};

int main() {
  FOR_EACH_TEAM_SIZE(size) {
    int *blocks[1024];
#pragma omp target parallel num_threads(size)
    {
      int me = omp_get_thread_num(), destroyed = 0;
      int *block = (int *)calloc(3, sizeof *block);
      CHECK(block && block[2] == 0 && uintptr_t(block) % 16 == 0);
      block[2] = me;
      blocks[me] = (int *)realloc(block, 40 + me % 50);

      Aligned *volatile aligned = new Aligned;
      void *volatile raw = aligned_alloc(64, 64), *volatile plain = malloc(1);
      CHECK(uintptr_t(aligned) % 128 == 0 && aligned->value == 7 && uintptr_t(raw) % 64 == 0 && plain);
      delete aligned, free(raw), free(plain), free(nullptr);

      Counted *counted = new (std::nothrow) Counted[1 + me % 3];
      for (int i = 0; i <= me % 3; i++) counted[i].destroyed = &destroyed;
      delete[] counted;
      CHECK(destroyed == 1 + me % 3);
    }
    long sum = 0;
#pragma omp target parallel for num_threads(size) reduction(+ : sum)
    for (int i = size - 1; i >= 0; i--) sum += blocks[i][2] == i, free(blocks[i]);
    CHECK_EQUAL(sum, size);
  }

  void *volatile huge;
#pragma omp target map(from : huge)
  huge = malloc(1ul << 60);
  CHECK(!huge);
}
