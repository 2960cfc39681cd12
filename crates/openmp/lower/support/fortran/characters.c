/* The intrinsics of `character`. Only assignment and copying take the kinds other than the default. */

#include "fortran.h"

static void pad_text(char *text, size_t start, size_t end, enum TypeCode code) {
  size_t width = code == CHARACTER_4 ? 4 : code == CHARACTER_2 ? 2 : 1;
  for (; start < end; start++) text[start] = start & (width - 1) ? 0 : ' ';
}

static void require_default_kind(const Array *text, Place place) {
  if (text->code != CHARACTER_1) fail("on a GPU this takes only the default kind of `character`", place);
}

int ENTRY(CharacterCompareScalar1)(const uint8_t *x, const uint8_t *y, size_t x_length, size_t y_length) {
  for (size_t i = 0; i < MAX(x_length, y_length); i++) {
    uint8_t a = i < x_length ? x[i] : ' ', b = i < y_length ? y[i] : ' ';
    if (a != b) return a < b ? -1 : 1;
  }
  return 0;
}

static int compare_texts(const Array *x, int64_t i, const Array *y, int64_t j, Place place) {
  require_default_kind(x, place);
  return ENTRY(CharacterCompareScalar1)((uint8_t *)element(x, i), (uint8_t *)element(y, j), x->element_bytes,
                                        y->element_bytes);
}

size_t ENTRY(LenTrim1)(const char *text, size_t length) {
  while (length && text[length - 1] == ' ') length--;
  return length;
}

size_t ENTRY(Index1)(const uint8_t *text, size_t length, const uint8_t *part, size_t part_length, bool back) {
  for (size_t step = 0; step + part_length <= length; step++) {
    size_t at = back ? length - part_length - step : step;
    if (!ENTRY(CharacterCompareScalar1)(text + at, part, part_length, part_length)) return at + 1;
  }
  return 0;
}

static size_t find_letter(const uint8_t *text, size_t length, const uint8_t *set, size_t set_length, bool back,
                          bool is_in_set) {
  for (size_t step = 0; step < length; step++) {
    size_t at = back ? length - 1 - step : step;
    if (!!ENTRY(Index1)(set, set_length, text + at, 1, false) == is_in_set) return at + 1;
  }
  return 0;
}

size_t ENTRY(Scan1)(const uint8_t *text, size_t length, const uint8_t *set, size_t set_length, bool back) {
  return find_letter(text, length, set, set_length, back, true);
}

size_t ENTRY(Verify1)(const uint8_t *text, size_t length, const uint8_t *set, size_t set_length, bool back) {
  return find_letter(text, length, set, set_length, back, false);
}

/* Flang calls these forms when `back` is an optional argument. They are given scalars. */
#define WITH_OPTIONAL_DIRECTION(name) \
  void ENTRY(name)(Array *result, const Array *text, const Array *other, const Array *back, int, AT) { \
    require_default_kind(text, HERE); \
    allocate(result, HERE); \
    size_t at = ENTRY(name##1)((uint8_t *)text->base, text->element_bytes, (uint8_t *)other->base, \
                               other->element_bytes, back && integer_at(back, 0)); \
    store_integer(result->base, result->element_bytes, at); \
  }

WITH_OPTIONAL_DIRECTION(Index)
WITH_OPTIONAL_DIRECTION(Scan)
WITH_OPTIONAL_DIRECTION(Verify)

void ENTRY(Trim)(Array *result, const Array *text, AT) {
  require_default_kind(text, HERE);
  result->element_bytes = ENTRY(LenTrim1)(text->base, text->element_bytes);
  allocate(result, HERE);
  copy_bytes(result->base, text->base, result->element_bytes);
}

void ENTRY(Repeat)(Array *result, const Array *text, int64_t copies, AT) {
  if (copies < 0) fail("`repeat` is given a negative count", HERE);
  result->element_bytes = copies * text->element_bytes;
  allocate(result, HERE);
  while (copies--) copy_bytes(result->base + copies * text->element_bytes, text->base, text->element_bytes);
}

NOINLINE static void adjust(Array *result, const Array *texts, bool is_to_left, Place place) {
  require_default_kind(texts, place);
  size_t length = result->element_bytes = texts->element_bytes;
  for (int d = 0; d < result->rank; d++) set_bounds(result, d, 1, texts->dimensions[d].extent);
  allocate(result, place);
  for (int64_t i = count_of(texts); i--;) {
    char *to = element(result, i), *from = element(texts, i);
    size_t blanks = 0;
    while (blanks < length && from[is_to_left ? blanks : length - 1 - blanks] == ' ') blanks++;
    pad_text(to, 0, length, CHARACTER_1);
    copy_bytes(to + (is_to_left ? 0 : blanks), from + (is_to_left ? blanks : 0), length - blanks);
  }
}

void ENTRY(Adjustl)(Array *result, const Array *texts, AT) { adjust(result, texts, true, HERE); }
void ENTRY(Adjustr)(Array *result, const Array *texts, AT) { adjust(result, texts, false, HERE); }
