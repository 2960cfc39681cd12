// A call goes to its variant in a clause, a loop's head, an `atomic` statement and a combiner too.
#include "check.h"

static int wide(int scale) { return 8 * scale; }
#pragma omp declare variant(wide) match(device = {kind(gpu)})
static int width(int scale) { return 2 * scale; }

static int larger(int a, int b) { return a > b ? a : b; }
#pragma omp declare variant(larger) match(device = {kind(gpu)})
static int join(int a, int b) { return a + b; }
#pragma omp declare reduction(join : int : omp_out = join(omp_out, omp_in))

int main(void) {
  int unit = wants_gpu() ? 8 : 2;
  int iterations = 0, added = 0, team = 0, nested = 0, joined = 0;
#pragma omp target map(iterations, added, team, nested, joined) thread_limit(64)
  {
#pragma omp parallel for reduction(+ : iterations)
    for (int i = width(1); i < width(5); i += width(1) / 2) iterations += i;
#pragma omp parallel num_threads(width(1))
    {
#pragma omp atomic
      added += width(3);
#pragma omp single
      team = omp_get_num_threads();
    }
    nested = width((width)(1));
#pragma omp parallel num_threads(2) reduction(join : joined)
    joined = 5 + omp_get_thread_num();
  }
  CHECK_EQUAL(iterations, 22 * unit);
  CHECK_EQUAL(team, unit);
  CHECK_EQUAL(added, 3 * unit * unit);
  CHECK_EQUAL(nested, unit * unit);
  CHECK_EQUAL(joined, wants_gpu() ? 6 : 11);

  // The host evaluates the clauses of `target` itself.
  int teams = 0;
#pragma omp target teams num_teams(width(2)) map(teams)
  if (omp_get_team_num() == 0) teams = omp_get_num_teams();
  CHECK_EQUAL(teams, 4);
}
