// `apply` transforms the loops that another transformation generates. Each order is compared with
// that of plain loops.
#include "check.h"

typedef struct {
  int length, values[64];
} Trace;

#define NOTE(trace, value) (trace).values[(trace).length++] = (value)

int main(void) {
  Trace got[7] = {0}, expected[7] = {0};
  int after = 0;
#pragma omp target map(got, after)
  {
#pragma omp tile sizes(2, 3) apply(grid(1) : reverse) apply(intratile : interchange, nothing)
    for (int i = 0; i < 5; i++)
      for (int j = 0; j < 6; j++) NOTE(got[0], 10 * i + j);
#pragma omp tile sizes(4) apply(intratile : unroll partial(2) apply(reverse))
    for (int i = 0; i < 8; i++) NOTE(got[1], i);
#pragma omp tile sizes(2) apply(intratile : interchange)
    for (int i = 0; i < 4; i++)
      for (int k = 0; k < 3; k++) NOTE(got[2], 10 * i + k);
    int counter;
#pragma omp split counts(3, omp_fill, 2) apply(reverse, nothing, reverse)
    for (counter = 10; counter < 26; counter += 2) NOTE(got[3], counter);
    after = counter;
#pragma omp fuse apply(reverse)
    {
      for (int i = 0; i < 3; i++) NOTE(got[4], i);
      for (int i = 0; i < 2; i++) NOTE(got[4], 10 + i);
    }
#pragma omp interchange
    for (int i = 0; i < 2; i++)
#pragma omp nothing apply(reverse)
      for (int j = 0; j < 3; j++) NOTE(got[5], 10 * i + j);
#pragma omp parallel for num_threads(1) collapse(2)
#pragma omp stripe sizes(2) apply(grid : reverse)
    for (int i = 0; i < 6; i++) NOTE(got[6], i);
  }
  for (int row = 4; row >= 0; row -= 2)
    for (int column = 0; column < 6; column += 3)
      for (int j = column; j < column + 3; j++)
        for (int i = row; i < row + 2 && i < 5; i++) NOTE(expected[0], 10 * i + j);
  expected[1] = (Trace){8, {2, 3, 0, 1, 6, 7, 4, 5}};
  expected[2] = (Trace){12, {0, 10, 1, 11, 2, 12, 20, 30, 21, 31, 22, 32}};
  expected[3] = (Trace){8, {14, 12, 10, 16, 18, 20, 24, 22}};
  expected[4] = (Trace){5, {2, 1, 11, 0, 10}};
  expected[5] = (Trace){6, {2, 12, 1, 11, 0, 10}};
  expected[6] = (Trace){6, {4, 2, 0, 5, 3, 1}};
  CHECK(!memcmp(got, expected, sizeof got) && after == 26);

  // `nothing` leaves the next statement to the directive before it.
  int runs = 0;
#pragma omp parallel num_threads(2) reduction(+ : runs)
#pragma omp nothing
  runs++;
  CHECK_EQUAL(runs, 2);
}
