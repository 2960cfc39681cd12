// Locals reach a parallel region as a by-value parameter, and through a union's other member.
#include "check.h"

struct Row {
  int cells[8];
};

static int add_indices(struct Row row, int times) {
#pragma omp parallel for num_threads(8)
  for (int i = 0; i < 8; i++) row.cells[i] += i;
  return times ? add_indices(row, times - 1) : row.cells[7];
}

typedef struct {
  int is_pointer;
  union {
    double number;
    int *pointer;
  };
} Tagged;

typedef union {
  float __attribute__((ext_vector_type(3))) point;
  float all[4];
} Padded;

int main(int one, char **arguments) {
  int result, seen[4];
#pragma omp target map(from : result, seen)
  {
    result = add_indices((struct Row){0}, 2 * one);
    int target = 42;
    Tagged given[2] = {0}, copied[2] = {0};
    given[one] = (Tagged){1, .pointer = &target};
    for (int i = 0; i <= one; i++) {
      Tagged each = given[i];
      if (!each.is_pointer) each.number += 1;
      copied[i] = each;
    }
    Padded padded;
    padded.all[3] = one;
#pragma omp parallel for
    for (int i = 0; i < 4; i++) seen[i] = *copied[one].pointer + padded.all[3];
  }
  CHECK(result == 21 && seen[1] == 43 && seen[3] == 43);
}
