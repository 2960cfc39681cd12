/* The intrinsics that rearrange an array's elements or bytes. */

#include "fortran.h"

static void allocate_like_array(Array *result, const Array *source, Place place) {
  take_type(result, source);
  allocate(result, place);
}

void ENTRY(Transpose)(Array *result, const Array *matrix, AT) {
  int64_t rows = matrix->dimensions[1].extent, columns = matrix->dimensions[0].extent;
  set_bounds(result, 0, 1, rows), set_bounds(result, 1, 1, columns);
  allocate_like_array(result, matrix, HERE);
  for (int64_t i = 0; i < rows * columns; i++) copy_element(result, i, matrix, i / rows + i % rows * columns, HERE);
}

void ENTRY(Reshape)(Array *result, const Array *source, const Array *shape, const Array *pad,
                    const Array *order, AT) {
  for (int d = 0; d < result->rank; d++) set_bounds(result, d, 1, integer_at(shape, d));
  allocate_like_array(result, source, HERE);
  Array permuted;
  copy_descriptor(&permuted, result);
  for (int d = 0; order && d < result->rank; d++)
    permuted.dimensions[d] = result->dimensions[checked_dimension(integer_at(order, d), result->rank, HERE)];
  int64_t count = count_of(result), given = count_of(source), padding = pad ? count_of(pad) : 0;
  if (count > given && !padding) fail("the source of `reshape` has too few elements", HERE);
  for (int64_t i = 0; i < count; i++)
    copy_element(&permuted, i, i < given ? source : pad, i < given ? i : (i - given) % padding, HERE);
}

void ENTRY(Spread)(Array *result, const Array *source, int number, int64_t copies, AT) {
  int added = checked_dimension(number, result->rank, HERE);
  for (int d = 0; d < result->rank; d++)
    set_bounds(result, d, 1, d == added ? copies : source->dimensions[d - (d > added)].extent);
  allocate_like_array(result, source, HERE);
  for (int64_t i = count_of(source); i--;) {
    Line along = line_along(result, added, i);
    while (along.count--) copy_element(result, along.first + along.count * along.step, source, i, HERE);
  }
}

static void allocate_same_shape(Array *result, const Array *shaped, const Array *typed, Place place) {
  for (int d = 0; d < result->rank; d++) set_bounds(result, d, 1, shaped->dimensions[d].extent);
  allocate_like_array(result, typed, place);
}

/* Each line moves by its element of `amounts` or, without that, by `amount`. */
NOINLINE static void shift(Array *result, const Array *source, const Array *amounts, int64_t amount, int number,
                           bool is_circular, const Array *boundary, Place place) {
  int d = checked_dimension(number, source->rank, place);
  allocate_same_shape(result, source, source, place);
  for (int64_t i = count_of(source) ? count_of(source) / source->dimensions[d].extent : 0; i--;) {
    Line line = line_along(source, d, i);
    int64_t by = amounts ? integer_at(amounts, i) : amount;
    by = is_circular ? by % line.count + line.count : MAX(MIN(by, line.count), -line.count);
    for (int64_t k = 0; k < line.count; k++) {
      int64_t from = is_circular ? (k + by) % line.count : k + by, at = line.first + k * line.step;
      if (from >= 0 && from < line.count) copy_element(result, at, source, line.first + from * line.step, place);
      else if (boundary) copy_element(result, at, boundary, i, place);
      else if (is_character(result)) pad_text(element(result, at), 0, result->element_bytes, result->code);
      else __builtin_memset(element(result, at), 0, result->element_bytes);
    }
  }
}

void ENTRY(Cshift)(Array *result, const Array *source, const Array *amounts, int number, AT) {
  shift(result, source, amounts, 0, number, true, nullptr, HERE);
}

void ENTRY(CshiftVector)(Array *result, const Array *source, int64_t amount, AT) {
  shift(result, source, nullptr, amount, 1, true, nullptr, HERE);
}

void ENTRY(Eoshift)(Array *result, const Array *source, const Array *amounts, const Array *boundary, int number, AT) {
  shift(result, source, amounts, 0, number, false, boundary, HERE);
}

void ENTRY(EoshiftVector)(Array *result, const Array *source, int64_t amount, const Array *boundary, AT) {
  shift(result, source, nullptr, amount, 1, false, boundary, HERE);
}

void ENTRY(Pack)(Array *result, const Array *source, const Array *mask, const Array *vector, AT) {
  int64_t count = count_of(source), selected = 0, at = 0;
  for (int64_t i = 0; i < count; i++) selected += is_selected(mask, i);
  if (vector && count_of(vector) < selected) fail("the vector of `pack` has too few elements", HERE);
  set_bounds(result, 0, 1, vector ? count_of(vector) : selected);
  allocate_like_array(result, source, HERE);
  for (int64_t i = 0; i < count; i++)
    if (is_selected(mask, i)) copy_element(result, at++, source, i, HERE);
  for (; at < count_of(result); at++) copy_element(result, at, vector, at, HERE);
}

void ENTRY(Unpack)(Array *result, const Array *vector, const Array *mask, const Array *field, AT) {
  allocate_same_shape(result, mask, vector, HERE);
  for (int64_t i = 0, taken = 0, count = count_of(mask); i < count; i++) {
    bool takes = is_selected(mask, i);
    if (takes && taken == count_of(vector)) fail("the vector of `unpack` has too few elements", HERE);
    copy_element(result, i, takes ? vector : field, takes ? taken++ : i, HERE);
  }
}

void ENTRY(TransferSize)(Array *result, const Array *source, const Array *mould, AT, int64_t count) {
  if (result->rank) set_bounds(result, 0, 1, count);
  allocate_like_array(result, mould, HERE);
  size_t bytes = source->element_bytes, room = count_of(result) * result->element_bytes;
  for (size_t i = 0, given = count_of(source); i < given && i * bytes < room; i++)
    copy_bytes(result->base + i * bytes, element(source, i), MIN(bytes, room - i * bytes));
}

void ENTRY(Transfer)(Array *result, const Array *source, const Array *mould, AT) {
  size_t bytes = count_of(source) * source->element_bytes, each = MAX(mould->element_bytes, 1);
  ENTRY(TransferSize)(result, source, mould, file, line, (bytes + each - 1) / each);
}
