// What would otherwise run with another meaning.
int count(int wants_team, int *cells) {
  int result;
#pragma omp metadirective when(user = {condition(wants_team)} : parallel) otherwise(nothing)
  {
    static int calls; // error: a static variable cannot be declared under a metadirective
    result = ++calls;
  }
#pragma omp tile sizes(2, 2) apply(grid : reverse) // error: needs 2 directives
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) cells[i] += j;
#pragma omp tile sizes(2) apply(reverse) // error: needs `grid` or `intratile`
  for (int i = 0; i < 4; i++) cells[i]++;
#pragma omp parallel for reduction(inscan, + : result) collapse(2) // error: no code may stand between the loops
  for (int i = 0; i < 4; i++) {
    cells[i] = 0;
    for (int j = 0; j < 4; j++) {
      result += j;
#pragma omp scan inclusive(result)
      cells[4 + j] = result;
    }
  }
  return result;
}
