/* Reading, filling and copying descriptors, and the intrinsics that only ask about one. */

#include "fortran.h"

static int64_t load_integer(const void *address, size_t bytes) {
  return bytes == 1   ? *(const int8_t *)address
         : bytes == 2 ? *(const int16_t *)address
         : bytes == 4 ? *(const int32_t *)address
                      : *(const int64_t *)address;
}

static void store_integer(void *address, size_t bytes, int64_t value) {
  if (bytes == 1) *(int8_t *)address = value;
  else if (bytes == 2) *(int16_t *)address = value;
  else if (bytes == 4) *(int32_t *)address = value;
  else *(int64_t *)address = value;
  if (bytes == 16) ((int64_t *)address)[1] = value >> 63;
}

NOINLINE static int64_t integer_at(const Array *array, int64_t position) {
  return load_integer(element(array, position), array->element_bytes);
}

NOINLINE static Number number_at(const Array *array, int64_t position, Place place) {
  const char *address = element(array, position);
  const float *singles = (const float *)address;
  const double *doubles = (const double *)address;
  if (array->code == REAL_4) return (Number){.real = *singles};
  if (array->code == REAL_8) return (Number){.real = *doubles};
  if (array->code == COMPLEX_4) return (Number){0, singles[0], singles[1]};
  if (array->code == COMPLEX_8) return (Number){0, doubles[0], doubles[1]};
  if (!is_logical(array) && (array->code < INTEGER_1 || array->code > INTEGER_8))
    fail("on a GPU this takes only integers and reals of up to 8 bytes", place);
  int64_t value = load_integer(address, array->element_bytes);
  if (is_logical(array)) value = value != 0;
  return (Number){value, value, 0};
}

NOINLINE static void set_number(const Array *array, int64_t position, Number number) {
  char *address = element(array, position);
  float *singles = (float *)address;
  double *doubles = (double *)address;
  if (array->code == REAL_4) *singles = number.real;
  else if (array->code == REAL_8) *doubles = number.real;
  else if (array->code == COMPLEX_4) singles[0] = number.real, singles[1] = number.imaginary;
  else if (array->code == COMPLEX_8) doubles[0] = number.real, doubles[1] = number.imaginary;
  else store_integer(address, array->element_bytes, is_logical(array) ? !!number.integer : number.integer);
}

NOINLINE static void copy_bytes(void *to, const void *from, size_t bytes) {
  if (((uintptr_t)to | (uintptr_t)from | bytes) % 4)
    for (size_t i = 0; i < bytes; i++) ((char *)to)[i] = ((const char *)from)[i];
  else
    for (size_t i = 0; i < bytes / 4; i++) ((uint32_t *)to)[i] = ((const uint32_t *)from)[i];
}

/* `to` must have room for all that `from` has. */
static void copy_descriptor(Array *to, const Array *from) {
  to->base = from->base, to->element_bytes = from->element_bytes, to->version = from->version;
  to->rank = from->rank, to->code = from->code, to->attribute = from->attribute, to->flags = from->flags;
  for (int d = 0; d < from->rank; d++) to->dimensions[d] = from->dimensions[d];
  if (type_slot(from)) *type_slot(to) = *type_slot(from);
}

static void take_type(Array *to, const Array *from) {
  to->code = from->code, to->element_bytes = from->element_bytes;
  if (type_slot(to)) *type_slot(to) = type_slot(from) ? *type_slot(from) : nullptr;
}

INLINE static void set_bounds(Array *array, int d, int64_t lower, int64_t upper) {
  array->dimensions[d].lower = upper < lower ? 1 : lower;
  array->dimensions[d].extent = MAX(upper - lower + 1, 0);
}

/* Gives an array whose extents are set its strides and its memory. */
static bool try_to_allocate(Array *array) {
  size_t bytes = array->element_bytes;
  for (int d = 0; d < array->rank; d++) {
    array->dimensions[d].stride = bytes;
    if (__builtin_mul_overflow(bytes, (size_t)array->dimensions[d].extent, &bytes)) return false;
  }
  return (array->base = malloc(MAX(bytes, 1)));
}

NOINLINE static void allocate(Array *array, Place place) {
  if (!try_to_allocate(array)) fail(HEAP_IS_FULL, place);
}

NOINLINE static void *allocate_bytes(void *earlier, size_t bytes, Place place) {
  void *memory = realloc(earlier, MAX(bytes, 1));
  if (!memory) fail(HEAP_IS_FULL, place);
  return memory;
}

/* The next ones index only by constants, so that a descriptor that is a local can stay in registers. */

INLINE int64_t ENTRY(Size)(const Array *array, AT) {
  int64_t count = 1;
  EACH_DIMENSION(d, array) count *= array->dimensions[d].extent;
  return count;
}

INLINE static const Dimension *dimension_numbered(const Array *array, int number, Place place) {
  if (number < 1 || number > array->rank) fail("`dim` is not a dimension of the array", place);
  return &array->dimensions[number - 1];
}

INLINE int64_t ENTRY(SizeDim)(const Array *array, int number, AT) {
  return dimension_numbered(array, number, HERE)->extent;
}

INLINE int64_t ENTRY(LboundDim)(const Array *array, int number, AT) {
  return dimension_numbered(array, number, HERE)->lower;
}

INLINE bool ENTRY(IsContiguousUpTo)(const Array *array, int rank) {
  int64_t stride = array->element_bytes;
  bool has_no_gap = true;
  EACH_DIMENSION(d, array) if (d < rank) {
    has_no_gap &= array->dimensions[d].extent == 1 || array->dimensions[d].stride == stride;
    stride *= array->dimensions[d].extent;
  }
  return has_no_gap || !stride;
}

INLINE bool ENTRY(IsContiguous)(const Array *array) { return ENTRY(IsContiguousUpTo)(array, MOST_RANK); }

bool ENTRY(IsAssumedSize)(const Array *array) {
  return array->rank && array->dimensions[array->rank - 1].extent == -1;
}

void ENTRY(Lbound)(char *result, const Array *array, int kind, AT) {
  for (int d = 0; d < array->rank; d++) store_integer(result + d * kind, kind, array->dimensions[d].lower);
}

void ENTRY(Shape)(char *result, const Array *array, int kind, AT) {
  for (int d = 0; d < array->rank; d++) store_integer(result + d * kind, kind, array->dimensions[d].extent);
}

void ENTRY(Ubound)(char *result, const Array *array, int kind, AT) {
  for (int d = 0; d < array->rank; d++)
    store_integer(result + d * kind, kind, array->dimensions[d].lower + array->dimensions[d].extent - 1);
}

/* Passes an array of any rank on as another kind of argument. */
void ENTRY(CopyAndUpdateDescriptor)(Array *to, const Array *from, const Type *type,
                                    enum Attribute attribute, int new_lower_bounds) {
  enum { KEPT, ONES, ZEROS };
  copy_descriptor(to, from);
  to->attribute = attribute;
  if (type && type_slot(to)) *type_slot(to) = type, to->element_bytes = type->bytes;
  for (int d = 0; d < to->rank && new_lower_bounds != KEPT; d++)
    to->dimensions[d].lower = new_lower_bounds == ONES || !to->dimensions[d].extent;
}
