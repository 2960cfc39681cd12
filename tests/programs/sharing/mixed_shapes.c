// Regions that mix constructs: called regions, serial code between them, scans, task loops and
// VLAs.
#include "check.h"
#include <math.h>

typedef struct {
  int a;
  double b;
  char c[3];
} S;

#pragma omp declare reduction(sm:S : omp_out.a += omp_in.a, omp_out.b = fmax(omp_out.b, omp_in.b), \
                                  omp_out.c[2] ^= omp_in.c[2])

static int orphan(int *v, int n) {
  int t = 0;
#pragma omp parallel for reduction(+ : t) schedule(dynamic, 3)
  for (int i = 0; i < n; i++) t += v[i];
  return t;
}

static void orph2(int *v, int n) {
#pragma omp for
  for (int i = 0; i < n; i++) v[i] += 1;
#pragma omp single
  v[0] += 100;
}

int main(void) {
  int v[100];
  for (int i = 0; i < 100; i++) v[i] = i;
  int r[4] = {0};
#pragma omp target teams num_teams(4) map(r)
  {
    int t = omp_get_team_num();
    int x = orphan(v, 10 * t + 10);
    if (t & 1) x += orphan(v, 3);
    r[t] = x;
  }
  CHECK(r[0] == 45 && r[1] == 193 && r[2] == 435 && r[3] == 783);
#pragma omp target parallel num_threads(37)
  orph2(v, 100);
  CHECK(v[0] == 101 && v[99] == 100);
  S s = {1, 0, {0, 0, 0}};
#pragma omp target teams distribute parallel for reduction(sm : s)
  for (int i = 0; i < 1001; i++) {
    s.a++;
    s.b = fmax(s.b, i);
    s.c[2] ^= 1;
  }
  CHECK(s.a == 1002 && s.b == 1000 && s.c[2] == 1);
  int cnt = 0;
#pragma omp target teams distribute map(cnt) thread_limit(8)
  for (int i = 0; i < 50; i++) {
    int loc[4] = {0};
    int k = i;
    for (int rep = 0; rep < 2; rep++) {
#pragma omp parallel for
      for (int j = 0; j < 4; j++) loc[j] += k + j;
      k++;
    }
#pragma omp atomic
    cnt += loc[3] - loc[0] + k - i;
  }
  CHECK_EQUAL(cnt, 400);
  int sum = 0, pre[64];
#pragma omp target parallel for reduction(inscan, + : sum) map(sum)
  for (int i = 0; i < 64; i++) {
    pre[i] = sum;
#pragma omp scan exclusive(sum)
    sum += i;
  }
  CHECK(pre[63] == 62 * 63 / 2 && sum == 63 * 32);
  int tmp = 5, out[8];
#pragma omp target teams distribute num_teams(2)
  for (int i = 0; i < 8; i++) {
    int m = 0;
#pragma omp parallel num_threads(3)
    {
#pragma omp sections reduction(+ : m)
      {
        m += 1;
#pragma omp section
        m += tmp;
      }
#pragma omp masked
      out[i] = m + i;
    }
  }
  CHECK(out[7] == 13 && out[0] == 6);
  long big = 0;
#pragma omp target teams reduction(+ : big)
#pragma omp loop collapse(3) reduction(+ : big)
  for (long i = 0; i < 7; i++)
    for (int j = i; j < 9; j += 2)
      for (short k = j; k >= 0; k--) big += i * 100 + j * 10 + k;
  long ex = 0;
  for (long i = 0; i < 7; i++)
    for (int j = i; j < 9; j += 2)
      for (short k = j; k >= 0; k--) ex += i * 100 + j * 10 + k;
  CHECK_EQUAL(big, ex);
  int n = 5, m = 3;
  float M[n][m];
  float col[3] = {0};
  for (int i = 0; i < 15; i++) M[i / 3][i % 3] = i;
#pragma omp target teams distribute parallel for reduction(+ : col[ : m])
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) col[j] += M[i][j];
  CHECK(col[2] == 40);
  int tl = 0;
#pragma omp target map(tl)
#pragma omp parallel num_threads(4)
#pragma omp single
#pragma omp taskloop reduction(+ : tl) collapse(2)
  for (int i = 0; i < 5; i++)
    for (int j = 0; j < 5; j++) tl += i * j;
  CHECK_EQUAL(tl, 100);
  int lim = 0;
#pragma omp target thread_limit(5) map(lim)
#pragma omp parallel
#pragma omp atomic
  lim++;
  CHECK(lim <= 5 && lim > 0);
  int ls = 0, j0 = 3;
#pragma omp target teams distribute parallel for simd lastprivate(ls) firstprivate(j0)             \
    dist_schedule(static, 7) schedule(static, 2)
  for (unsigned i = 1000; i != 0; i--) ls = i + j0;
  CHECK_EQUAL(ls, 4);
}
