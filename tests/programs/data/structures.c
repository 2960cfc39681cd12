// Members mapped apart from their structure, and pointers attached inside it.
#include "check.h"

struct inner {
  int *values;
};

struct outer {
  char tag;
  double weights[4];
  int count;
  int *first, *second;
  struct inner *inner;
};

static void members(void) {
  struct outer s = {.tag = 1, .weights = {1, 2, 3, 4}, .count = 5};
#pragma omp target map(to : s.tag) map(tofrom : s.weights[1 : 2]) map(from : s.count)
  {
    s.count = s.tag + 10;
    s.weights[2] += s.weights[1];
  }
  CHECK(s.count == 11 && s.weights[2] == 5 && s.weights[3] == 4);
}

static void nested_pointers(void) {
  int first[3] = {1, 2, 3}, values[3] = {0};
  struct inner inner = {values};
  struct outer s = {.count = 3, .first = first, .inner = &inner};
#pragma omp target map(from : s.inner->values[0 : 3]) map(s, s.inner[0 : 1]) map(to : s.first[0 : 3])
  for (int i = 0; i < s.count; i++) s.inner->values[i] = 2 * s.first[i];
  CHECK(values[2] == 6 && s.first == first && s.inner == &inner && inner.values == values);
}

static void update_keeps_attachments(void) {
  int first[2] = {1, 2}, sum = 0;
  struct outer s = {.count = 1, .first = first};
#pragma omp target data map(to : s, s.first[0 : 2])
  {
    s.count = 2;
#pragma omp target update to(s)
#pragma omp target map(sum)
    for (int i = 0; i < s.count; i++) sum += s.first[i];
#pragma omp target update from(s)
    CHECK(s.first == first);
  }
  CHECK_EQUAL(sum, 3);
}

// Programs written for Clang map what a member points to, and leave the structure implicit.
static void pointees_before_their_structure(void) {
  int first[2] = {1, 2}, second[2] = {0};
  struct outer s = {.count = 2, .first = first, .second = second};
#pragma omp target enter data map(to : s.first[0 : 2])
#pragma omp target enter data map(alloc : s.second[0 : 2])
#pragma omp target
  for (int i = 0; i < s.count; i++) s.second[i] = s.first[i] + 1;
#pragma omp target exit data map(release : s.first[0 : 2]) map(from : s.second[0 : 2])
  CHECK(second[1] == 3 && s.second == second);

  first[1] = 7;
#pragma omp target data map(to : s.count, s.first[0 : 2]) map(from : s.second[0 : 2])
#pragma omp target
  for (int i = 0; i < s.count; i++) s.second[i] = s.first[i] + 1;
  CHECK_EQUAL(second[1], 8);
}

static void rows(void) {
  enum { ROWS = 50 };
  int **row = malloc(ROWS * sizeof *row);
#pragma omp target enter data map(alloc : row[0 : ROWS])
  for (int i = 0; i < ROWS; i++) {
    row[i] = calloc(2, sizeof **row);
#pragma omp target enter data map(to : row[i][0 : 2])
  }
#pragma omp target
  for (int i = 0; i < ROWS; i++) row[i][1] = i;
  for (int i = 0; i < ROWS; i++) {
#pragma omp target exit data map(from : row[i][0 : 2])
    CHECK_EQUAL(row[i][1], i);
  }
#pragma omp target exit data map(delete : row[0 : ROWS])
}

int main(void) {
  members();
  nested_pointers();
  update_keeps_attachments();
  pointees_before_their_structure();
  rows();
}
