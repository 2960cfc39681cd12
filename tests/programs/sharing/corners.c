// Small corners of C: members, globals, counters declared outside, and directives as statements.
#include "check.h"
#include <complex.h>
#include <stdbool.h>

struct P {
  int n;
  double *d;

  struct {
    float a[4];
  } in;

  unsigned f : 3;
};

static int counter;
#pragma omp threadprivate(counter)
extern int ext[];
int ext[5] = {1, 2, 3, 4, 5};

enum Color { R, G, B };

static const double coef[3] = {1, 2, 3};

int main(void) {
  char text[9] = "abc";
#pragma omp target map(text[ : sizeof("é\"?")])
  text[0]++;
  CHECK(text[0] == 'b');
  struct P p = {3, malloc(24), {{1, 2, 3, 4}}, 1}, *q = &p;
  register int r = 2;
  int i, j;
  for (i = 0; i < 3; i++) p.d[i] = i;
  double s = 0;
  static int st = 4;
#pragma omp target teams distribute parallel for map(to : q->d[0 : q->n], q->n) reduction(+ : s)
  for (i = 0; i < q->n; i++) s += q->d[i] * r + coef[i] + ext[i] + st;
  CHECK(s == 6 + 6 + 6 + 12);
#pragma omp target map(p.in.a[1 : 2])
  {
    p.in.a[1] += p.in.a[2];
  }
  CHECK(p.in.a[1] == 5);
#pragma omp target map(p.d[ : 3])
  p.d[0] = p.n;
  CHECK(p.d[0] == 3);
  s = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : s)
  for (i = 0; i < 10; i++) {
    int k;
    s += 0;
    for (k = 0; k < 1e1; k += 3) {
      if (k == 3) continue;
      s += 1;
    }
  }
  CHECK(s == 30);
  int last = 0;
#pragma omp parallel for collapse(2) lastprivate(last, i, j)
  for (i = 0; i < 5; i++)
    for (j = i + 1; j < 5; j++) last = i * 10 + j;
  CHECK(last == 34 && i == 5 && j == 5);
#pragma omp parallel num_threads(3) copyin(counter)
  {
    counter++;
#pragma omp atomic
    p.f += 1;
  }
  CHECK(p.f == 4 && counter == 1);
  double complex z = 0;
  bool any = false;
  enum Color c = R;
  unsigned char m = 0;
#pragma omp target parallel for reduction(+ : z) reduction(|| : any) reduction(max : c, m)
  for (unsigned char u = 250; u > 200; u -= 7) {
    z += I;
    any = any || u == 243;
    if (u == 243) c = B;
    if (u > m) m = u;
  }
  CHECK(cimag(z) == 8 && any && c == B && m == 250);
  if (r)
#pragma omp parallel
    ;
  else
    CHECK(0);
  switch (r) {
  case 2:
#pragma omp task
    r++;
#pragma omp taskwait
    break;
  }
  float f = 0;
#pragma omp target parallel for map(f)
  for (i = 0; i < 64; i++) {
#pragma omp atomic
    f += 0.5;
#pragma omp atomic
    f = f * 1.0f;
  }
  CHECK(f == 32);
}
