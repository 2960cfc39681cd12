/* The assignments that Flang does not write as loops, and the copies made for contiguous arguments. */

#include "fortran.h"

enum {
  /* The left side holds nothing yet, so there is nothing in it to destroy. */
  IS_FRESH = 1,
  KEEPS_LENGTH = 2,
  TAKES_TYPE = 4,
};

/* Copies an element's own bytes, and pads or cuts a text. */
NOINLINE static void move_element(const Array *to, int64_t at, const Array *from, int64_t position) {
  char *address = element(to, at);
  copy_bytes(address, element(from, position), MIN(to->element_bytes, from->element_bytes));
  if (is_character(to)) pad_text(address, from->element_bytes, to->element_bytes, to->code);
}

static void move_elements(const Array *to, const Array *from) {
  for (int64_t i = 0, count = count_of(to); i < count; i++) move_element(to, i, from, i);
}

static void own_elements(const Array *array, int64_t first, int64_t end, const Type *type, Place place) {
  if (!__fortran_type_count || !type || type->needs_no_destroying) return;
  while (first < end) own_components(element(array, first++), type, place);
}

/* To an element that holds nothing yet. */
static void copy_element(const Array *to, int64_t at, const Array *from, int64_t position, Place place) {
  move_element(to, at, from, position);
  own_elements(to, at, at + 1, type_of(from, nullptr, place), place);
}

/* A contiguous copy on the heap. With a type, it has its own allocatable components. */
NOINLINE static void clone(Array *copy, const Array *from, const Type *type, Place place) {
  copy_descriptor(copy, from);
  copy->attribute = ALLOCATABLE;
  allocate(copy, place);
  move_elements(copy, from);
  own_elements(copy, 0, count_of(copy), type, place);
}

typedef struct {
  const char *first, *end;
} Span;

INLINE static void widen(Span *span, Dimension dimension) {
  int64_t reach = (dimension.extent - 1) * dimension.stride;
  span->first += MIN(reach, 0), span->end += MAX(reach, 0);
}

static Span span_of(const Array *array) {
  Span span = {array->base, array->base + array->element_bytes};
  for (int d = 0; d < array->rank; d++) widen(&span, array->dimensions[d]);
  return span;
}

INLINE static bool overlap(Span x, Span y) { return x.first < y.end && y.first < x.end; }

static bool has_shape_of(const Array *to, const Array *from) {
  for (int d = 0; d < from->rank; d++)
    if (to->dimensions[d].extent != from->dimensions[d].extent) return false;
  return true;
}

NOINLINE static void assign(Array *to, const Array *from, int flags, Place place) {
  if (!from->base && from->attribute != PLAIN) fail("the right side is not allocated", place);
  const Type *type = type_of(from, nullptr, place);
  const Type *old_type = to->base ? type_of(to, flags == TAKES_TYPE ? nullptr : type, place) : type;
  if (!(flags & TAKES_TYPE) && type) type = type_of(to, type, place);
  if (__fortran_type_count && type && !(flags & IS_FRESH) && !type->has_no_defined_assignment)
    fail("a GPU cannot call the defined assignment of a component", place);
  bool takes_type = flags & TAKES_TYPE || (is_character(to) && !(flags & KEEPS_LENGTH));
  bool differs = takes_type && (to->element_bytes != from->element_bytes || to->code != from->code ||
                                old_type != type);
  bool reallocates = to->attribute == ALLOCATABLE && (!to->base || differs || !has_shape_of(to, from));
  if (!reallocates && count_of(to) != count_of(from) && from->rank)
    fail("the two sides of an assignment differ in shape", place);

  /* The right side may lie in the left, or in one of its components. */
  Array copy;
  bool is_deep = __fortran_type_count && old_type && !old_type->needs_no_destroying && !(flags & IS_FRESH);
  bool needs_copy = to->base && (is_deep || overlap(span_of(to), span_of(from)));
  if (needs_copy) clone(&copy, from, type, place), from = &copy;
  if (is_deep) destroy(to, old_type, true, place);
  if (reallocates) {
    if (!to->base && to->rank > from->rank) fail("a scalar is assigned to an array that is not allocated", place);
    free(to->base);
    if (takes_type) take_type(to, from);
    for (int d = 0; d < from->rank; d++) to->dimensions[d] = from->dimensions[d];
    allocate(to, place);
  }
  move_elements(to, from);
  own_elements(to, 0, count_of(to), type, place);
  if (needs_copy) destroy(&copy, type, false, place), free(copy.base);
}

INLINE void ENTRY(Assign)(Array *to, const Array *from, AT) { assign(to, from, 0, HERE); }
void ENTRY(AssignExplicitLengthCharacter)(Array *to, const Array *from, AT) { assign(to, from, KEEPS_LENGTH, HERE); }
void ENTRY(AssignPolymorphic)(Array *to, const Array *from, AT) { assign(to, from, TAKES_TYPE, HERE); }

void ENTRY(AssignTemporary)(Array *to, const Array *from, AT) {
  assign(to, from, IS_FRESH | (to->attribute == ALLOCATABLE ? TAKES_TYPE : 0), HERE);
}

/* True if the link can tell that two addresses lie in different variables. A local array whose address is compared
 * cannot live in registers. */
__attribute__((const)) bool __fortran_are_apart(const void *, const void *);

/* A vector or a matrix of numbers. */
typedef struct {
  char *base;
  Dimension rows, columns;
} Matrix;

INLINE static Matrix matrix_of(const Array *array) {
  Dimension one = {1, 1, 0};
  return (Matrix){array->base, array->rank > 0 ? array->dimensions[0] : one, array->rank > 1 ? array->dimensions[1] : one};
}

INLINE static Span span_of_matrix(Matrix matrix, size_t bytes) {
  Span span = {matrix.base, matrix.base + bytes};
  widen(&span, matrix.rows), widen(&span, matrix.columns);
  return span;
}

INLINE static void reverse_rows(Matrix *matrix) {
  matrix->base += (matrix->rows.extent - 1) * matrix->rows.stride;
  matrix->rows.stride = -matrix->rows.stride;
}

INLINE static bool has_words(const Array *array) {
  return array->code == INTEGER_4 || array->code == LOGICAL_4 || array->code == REAL_4;
}

INLINE static bool has_longs(const Array *array) { return array->code == INTEGER_8 || array->code == REAL_8; }

INLINE static void copy_matrix(Matrix to, Matrix from, bool is_word) {
  for (int64_t j = 0; j < to.columns.extent; j++)
    for (int64_t i = 0; i < to.rows.extent; i++) {
      char *target = to.base + i * to.rows.stride + j * to.columns.stride;
      const char *source = from.base + i * from.rows.stride + j * from.columns.stride;
      if (is_word) *(uint32_t *)target = *(const uint32_t *)source;
      else *(uint64_t *)target = *(const uint64_t *)source;
    }
}

INLINE static Matrix allocate_matrix(Matrix model, int64_t bytes, Place place) {
  model.rows.stride = bytes, model.columns.stride = model.rows.extent * bytes;
  if (!(model.base = malloc(MAX(model.columns.extent * model.columns.stride, 1)))) fail(HEAP_IS_FULL, place);
  return model;
}

/* Gives false unless it is a `Matrix`, which the descriptors' constants decide. No address is then passed on, so a
 * private array stays on its thread's stack. */
INLINE static bool assign_directly(const Array *left, const Array *right, Place place) {
  /* Both sides have one type, but it may be a constant in only one descriptor. */
  bool is_word = has_words(left) || has_words(right), is_long = has_longs(left) || has_longs(right);
  if (!(is_word || is_long) || left->attribute == ALLOCATABLE || left->rank < 1 || left->rank > 2) return false;
  if (!right->base && right->attribute != PLAIN) fail("the right side is not allocated", place);
  Matrix to = matrix_of(left), from = matrix_of(right);
  int64_t count = to.rows.extent * to.columns.extent, bytes = is_word ? 4 : 8;
  if (right->rank && (to.rows.extent != from.rows.extent || to.columns.extent != from.columns.extent)) {
    if (count || from.rows.extent * from.columns.extent) fail("the two sides of an assignment differ in shape", place);
    return true;
  }
  /* A scalar keeps its value where it is overwritten, and a shifted vector is copied from the right end. */
  bool may_overlap = right->rank && count && !__fortran_are_apart(to.base, from.base);
  bool is_shift = may_overlap && left->rank == 1 && to.rows.stride == from.rows.stride;
  if (may_overlap && !is_shift && overlap(span_of_matrix(to, bytes), span_of_matrix(from, bytes))) {
    Matrix dense = allocate_matrix(to, bytes, place);
    copy_matrix(dense, from, is_word);
    copy_matrix(to, dense, is_word);
    free(dense.base);
    return true;
  }
  if (is_shift && (to.base > from.base) == (to.rows.stride > 0)) reverse_rows(&to), reverse_rows(&from);
  copy_matrix(to, from, is_word);
  return true;
}

/* For descriptors that are locals of known size. Only copies of them are passed on, so they can stay in
 * registers, where their types and ranks are constants. */
INLINE void ENTRY(Assign_locals)(Array *to, const Array *from, AT, size_t to_bytes, size_t from_bytes) {
  if (assign_directly(to, from, HERE)) return;
  Array left, right;
  __builtin_memcpy(&left, to, to_bytes), __builtin_memcpy(&right, from, from_bytes);
  assign(&left, &right, 0, HERE);
  if (to->attribute == ALLOCATABLE) __builtin_memcpy(to, &left, to_bytes);
}

NOINLINE void ENTRY(CopyInAssign)(Array *copy, const Array *variable, AT) { clone(copy, variable, nullptr, HERE); }

NOINLINE void ENTRY(CopyOutAssign)(const Array *variable, Array *copy, AT) {
  if (variable) move_elements(variable, copy);
  free(copy->base);
  copy->base = nullptr;
}

INLINE static bool is_matrix(const Array *array) {
  return array->rank <= 2 && (array->element_bytes == 4 || array->element_bytes == 8);
}

/* Their type may not be a constant, and strings and complex numbers are aligned to less than their size. */
INLINE static void copy_any_matrix(Matrix to, Matrix from, int64_t bytes) {
  uintptr_t strides = to.rows.stride | to.columns.stride | from.rows.stride | from.columns.stride;
  if (!((strides | (uintptr_t)to.base | (uintptr_t)from.base) & (bytes - 1))) return copy_matrix(to, from, bytes == 4);
  for (int64_t j = 0; j < to.columns.extent; j++)
    for (int64_t i = 0; i < to.rows.extent; i++)
      __builtin_memcpy(to.base + i * to.rows.stride + j * to.columns.stride,
                       from.base + i * from.rows.stride + j * from.columns.stride, bytes);
}

/* These run only for an argument with gaps, so the others must not pay for descriptors in memory. The copy of a row or
 * a plane is made in line, so that it can be a temporary on the stack. */
INLINE void ENTRY(CopyInAssign_locals)(Array *copy, const Array *variable, AT, size_t copy_bytes, size_t bytes) {
  if (copy_bytes == bytes && is_matrix(variable)) {
    Matrix from = matrix_of(variable), to = allocate_matrix(from, variable->element_bytes, HERE);
    copy_any_matrix(to, from, variable->element_bytes);
    __builtin_memcpy(copy, variable, bytes);
    copy->base = to.base, copy->attribute = ALLOCATABLE;
    if (variable->rank > 0) copy->dimensions[0] = to.rows;
    if (variable->rank > 1) copy->dimensions[1] = to.columns;
    return;
  }
  Array own, theirs;
  ENTRY(CopyInAssign)(&own, __builtin_memcpy(&theirs, variable, bytes), file, line);
  __builtin_memcpy(copy, &own, copy_bytes);
}

INLINE void ENTRY(CopyOutAssign_locals)(const Array *variable, Array *copy, AT, size_t bytes, size_t copy_bytes) {
  if (is_matrix(copy)) {
    if (bytes) copy_any_matrix(matrix_of(variable), matrix_of(copy), copy->element_bytes);
    free(copy->base);
    copy->base = nullptr;
    return;
  }
  Array own, theirs;
  __builtin_memcpy(&own, copy, copy_bytes);
  ENTRY(CopyOutAssign)(bytes ? __builtin_memcpy(&theirs, variable, bytes) : nullptr, &own, file, line);
  copy->base = nullptr;
}

void ENTRY(ShallowCopy)(Array *copy, const Array *from, AT) { clone(copy, from, nullptr, HERE); }
void ENTRY(ShallowCopyDirect)(const Array *to, const Array *from, AT) { move_elements(to, from); }
