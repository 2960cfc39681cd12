// A counter that is constructed from several values, and constants that call a function.
#include "check.h"

struct Position {
  long at;
  Position(long base, long offset = 0) : at(base + offset) {}
  Position &operator++() { return ++at, *this; }
  Position &operator+=(long steps) { return at += steps, *this; }
  long operator-(const Position &other) const { return at - other.at; }
  bool operator<(const Position &other) const { return at < other.at; }
};

constexpr int width() { return 4; }

int main() {
  long sum = 0;
#pragma omp target parallel for reduction(+ : sum) num_threads(3)
  for (Position each = {10, 2}; each < Position(15); ++each) sum += each.at;
  CHECK_EQUAL(sum, 12 + 13 + 14);

  int chain[16] = {1, 1, 1, 1};
#pragma omp allocate(chain) allocator(omp_default_mem_alloc) align(128 * width())
#pragma omp target simd safelen(width())
  for (int i = 4; i < 16; i++) chain[i] = 2 * chain[i - 4];
  void *volatile address = chain;
  CHECK(chain[15] == 8 && (unsigned long)address % 512 == 0);
}
