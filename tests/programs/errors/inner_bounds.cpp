// The heads of a collapsed nest are evaluated before any code between its loops runs.
void bounds(int n, int *a, int (&rows)[4][4]) {
  int i, limit = 0;
#pragma omp parallel for collapse(2)
  for (i = 0; i < n; i++) {
    int length = a[i];
    for (int j = 0; j < length; j++) a[j]++; // error: cannot use `length`
  }
#pragma omp parallel for collapse(2) private(limit)
  for (i = 0; i < n; i++) {
    limit = a[i];
    for (int j = 0; j < limit; j++) a[j]++; // error: cannot use `limit`
  }
#pragma omp parallel for collapse(2)
  for (i = 0; i < 4; i++)
    for (int &cell : rows[i]) cell++; // error: range must not depend on an outer counter
#pragma omp parallel for collapse(2)
  for (auto &row : rows)
    for (int &cell : row) cell++; // error: cannot use `row`
}
