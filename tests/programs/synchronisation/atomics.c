// The forms of `atomic` on the members of one structure, bit-fields included.
// seeds: 3
#include "check.h"

enum { COUNT = 200 };

int main(void) {
  struct {
    unsigned char byte, neighbour;
    short half;
    int ticket, flipped, swapped, winner, winners;
    unsigned field : 9, other_field : 7;
    long wide, largest;
    float single, least;
    double product;
  } a = {.neighbour = 77, .other_field = 5, .flipped = 3, .swapped = -1, .winner = -1, .least = 1e9, .product = 1};
  int taken[COUNT] = {0}, displaced = 0;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(33) reduction(+ : displaced)
  for (int i = 0; i < COUNT; i++) {
    int ticket, old, won;
#pragma omp atomic
    a.byte++;
#pragma omp atomic update
    a.half -= i;
#pragma omp atomic
    a.field += 2;
#pragma omp atomic seq_cst
    a.wide ^= 1L << i % 63;
#pragma omp atomic
    a.single = a.single + 0.5f;
#pragma omp atomic
    a.product *= i % 50 ? 1 : 2;
#pragma omp atomic
    a.flipped = 10 - a.flipped;
#pragma omp atomic capture
    ticket = a.ticket++;
    taken[ticket]++;
#pragma omp atomic capture acq_rel
    { old = a.swapped; a.swapped = i; }
    displaced += old;
#pragma omp atomic compare
    a.largest = a.largest < i ? i : a.largest;
#pragma omp atomic compare
    if (i + 0.5f < a.least) { a.least = i + 0.5f; }
#pragma omp atomic compare capture
    { won = a.winner == -1; if (won) { a.winner = i; } }
#pragma omp atomic
    a.winners += won;
  }
  CHECK(a.byte == COUNT && a.neighbour == 77 && a.half == -19900 && a.field == 400 && a.other_field == 5);
  CHECK(a.wide == (0x7fffffffffffffff & ~0x7ffL) && a.single == 100 && a.product == 16 && a.flipped == 3);
  CHECK(displaced + a.swapped == 19899 && a.largest == COUNT - 1 && a.least == 0.5f && a.winners == 1);
  for (int i = 0; i < COUNT; i++) CHECK_EQUAL(taken[i], 1);
}
