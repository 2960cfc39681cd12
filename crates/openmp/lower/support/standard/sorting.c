/* `qsort` and `bsearch`.
 *
 * The sort keeps equal elements in their order, as the host's does. It merges in place and without recursion,
 * so it needs neither the heap nor a stack that grows. */

#include <stddef.h>

typedef int Comparison(const void *left, const void *right);

void *bsearch(const void *key, const void *base, size_t count, size_t size, Comparison *compare) {
  for (size_t low = 0, high = count; low < high;) {
    size_t middle = low + (high - low) / 2;
    char *element = (char *)base + middle * size;
    int order = compare(key, element);
    if (order == 0) return element;
    if (order < 0) high = middle;
    else low = middle + 1;
  }
  return nullptr;
}

typedef struct {
  char *base;
  size_t size;
  Comparison *compare;
} Array;

/* Two sorted runs that lie side by side. */
typedef struct {
  size_t first, middle, end;
} Runs;

static char *element_at(Array array, size_t index) { return array.base + index * array.size; }

static void reverse_elements(Array array, size_t first, size_t end) {
  for (; first + 1 < end; first++, end--) {
    char *left = element_at(array, first), *right = element_at(array, end - 1);
    for (size_t at = 0; at < array.size; at++) {
      char byte = left[at];
      left[at] = right[at], right[at] = byte;
    }
  }
}

/* Where the element at `key` belongs in the other run, which goes from `low` to `high`. */
static size_t place_among(Array array, size_t key, size_t low, size_t high) {
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    size_t earlier = key < middle ? key : middle, later = key < middle ? middle : key;
    bool is_in_order = array.compare(element_at(array, earlier), element_at(array, later)) <= 0;
    if (is_in_order == (key < middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/* Halves the longer run, cuts the other at the same value, and exchanges the inner pieces. That leaves two
 * smaller merges, of which the shorter comes first, so few ever wait. */
static void merge_runs(Array array, Runs runs) {
  Runs waiting[48];
  for (int count = 0;;) {
    size_t first = runs.first, middle = runs.middle, end = runs.end;
    if (first == middle || middle == end ||
        array.compare(element_at(array, middle - 1), element_at(array, middle)) <= 0) {
      if (count == 0) return;
      runs = waiting[--count];
      continue;
    }
    size_t left = first + (middle - first) / 2, right = middle + (end - middle) / 2;
    if (end - first == 2) right = end;
    else if (middle - first > end - middle) right = place_among(array, left, middle, end);
    else left = place_among(array, right, first, middle);
    reverse_elements(array, left, middle);
    reverse_elements(array, middle, right);
    reverse_elements(array, left, right);
    size_t cut = left + (right - middle);
    Runs lower = {first, left, cut}, upper = {cut, right, end};
    bool is_lower_shorter = cut - first < end - cut;
    waiting[count++] = is_lower_shorter ? upper : lower;
    runs = is_lower_shorter ? lower : upper;
  }
}

void qsort(void *base, size_t count, size_t size, Comparison *compare) {
  for (size_t length = 1; length < count; length *= 2)
    for (size_t first = 0; first + length < count; first += 2 * length) {
      size_t end = count - first < 2 * length ? count : first + 2 * length;
      merge_runs((Array){base, size, compare}, (Runs){first, first + length, end});
    }
}
