// Under `unified_shared_memory`, kernels follow host pointers and see globals with no clause.
// devices: sim only
// levels: -O2
#include "check.h"

#pragma omp requires unified_shared_memory

struct node {
  int value;
  struct node *next;
};

int total = 100;
static void add(int value) { total += value; }

static int pool[4], *second = &pool[1], *const ends[] = {&pool[0], &pool[3]};
#pragma omp declare target enter(pool)
static int *cell(int index) { return &pool[index]; }
static int sum(int end) { return pool[1] + *second + *ends[end]; }

static int is_end(const struct node *node, const struct node *end) { return node == end; }

// A global is one place, by its name and through any pointer.
static void check_globals(void) {
  int *given = pool, *found, result;
#pragma omp target map(from : found, result)
  given[1] = 5, pool[3] = 2, found = cell(2), result = sum(given[1] == 5);
  CHECK(found == &pool[2] && result == 12);

  static const struct node end = {7};
  const struct node *last = &end;
#pragma omp target map(from : result)
  {
    struct {
      int (*function)(int), *argument;
    } call = {sum, &pool[0]};
    result = is_end(last, &end) + call.function(*call.argument);
  }
  CHECK_EQUAL(result, 11);
}

int main(void) {
  check_globals();
  struct node last = {2, NULL}, *first = malloc(sizeof *first);
  *first = (struct node){1, &last};
  CHECK(omp_target_is_accessible(first, sizeof *first, 0));
  for (int round = 0; round < 2; round++) {
    total += 1000;
#pragma omp target
    for (struct node *node = first; node; node = node->next) add(node->value++);
  }
  CHECK_EQUAL(total, 2100 + 3 + 5);
  CHECK_EQUAL(last.value, 4);

  total = 7;
#pragma omp target update from(total)
  int *memory = omp_target_alloc(sizeof *memory, 0);
  omp_target_memcpy(memory, &total, sizeof total, 0, 0, 0, omp_initial_device);
#pragma omp target
  ++*memory;
  CHECK_EQUAL(*memory, 8);
  omp_target_free(memory, 0);
}
