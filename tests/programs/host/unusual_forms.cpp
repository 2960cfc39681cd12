// Atomic statements, a loop's step and a combiner that are easy to misread.
#include "check.h"

struct Row {
  int cells[2];
};

static int sum(const Row &row) {
  int total = 0;
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < 2; i++) total += row.cells[i];
  return total;
}
#pragma omp declare reduction(best : Row : omp_out = sum(omp_in) > sum(omp_out) ? omp_in : omp_out)

int main() {
  int x = 10, captured, lengths[2] = {5, 7}, *next = lengths, *head = NULL;
#pragma omp atomic capture
  captured = x += *next++;
#pragma omp atomic compare
  if (head == NULL) { head = next; }
  CHECK(captured == 15 && head == &lengths[1]);

  // The operand's change of `x` makes an exchange fail, which must not evaluate it again.
  int calls = 0;
  auto operand = [&] { return calls++ ? 1 : (*(volatile int *)&x = 100, 1); };
#pragma omp atomic
  x = x * static_cast<int>(operand());
  CHECK_EQUAL(calls, 1);

  struct {
    unsigned stride = 2;
  } settings;
  Row best = {};
#pragma omp parallel for reduction(+ : calls) reduction(best : best) num_threads(2)
  for (long i = 20; i > 0; i = i - settings.stride) {
    calls++;
    if (i > best.cells[0]) best.cells[0] = i;
  }
  CHECK(calls == 11 && best.cells[0] == 20);
}
