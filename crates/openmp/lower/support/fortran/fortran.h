/* What the routines that stand in for Flang's runtime share: its descriptors and its tables of types.
 *
 * They are compiled for the host and join device code as a user's functions do, before any analysis.
 * src/gpu/library/fortran.rs links them. Layouts and names are those that Flang 22's code expects. */

#pragma once

#include <stddef.h>
#include <stdint.h>

#include "constants.h"

#define INLINE __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define ENTRY(name) _FortranA##name
#define MIN(a, b) __builtin_elementwise_min(a, (typeof(a))(b))
#define MAX(a, b) __builtin_elementwise_max(a, (typeof(a))(b))

void *malloc(size_t), *realloc(void *, size_t), free(void *);
[[noreturn]] void __gpu_fail(const char *message, const char *file, uint32_t line);

/* The statement that a routine serves. Flang passes it as two arguments. */
typedef struct {
  const char *file;
  int line;
} Place;

#define AT const char *file, int line
#define HERE ((Place){file, line})
#define NOWHERE ((Place){})

[[noreturn]] INLINE static void fail(const char *message, Place place) {
  __gpu_fail(message, place.file ?: "", place.line);
}

enum TypeCode : int8_t {
  ANY_TYPE = -1,
  INTEGER_1 = 7, INTEGER_2, INTEGER_4, INTEGER_8, INTEGER_16,
  LOGICAL_2 = 13, LOGICAL_4, LOGICAL_8,
  REAL_2 = 25, REAL_3, REAL_4, REAL_8, REAL_10,
  COMPLEX_2 = 32, COMPLEX_3, COMPLEX_4, COMPLEX_8, COMPLEX_10,
  LOGICAL_1 = 39, CHARACTER_1,
  DERIVED = 42, CHARACTER_2, CHARACTER_4, UNSIGNED_1,
};

enum Category : uint8_t { INTEGERS, UNSIGNEDS, REALS, COMPLEXES, CHARACTERS, LOGICALS, RECORDS };
enum Attribute : uint8_t { PLAIN, POINTER, ALLOCATABLE };
enum { MOST_RANK = 15, HAS_ADDENDUM = 1 };

typedef struct {
  /* The stride is in bytes. */
  int64_t lower, extent, stride;
} Dimension;

/* It ends after `rank` dimensions and, if it has an addendum, the address of a `Type` and one more word. */
typedef struct {
  char *base;
  size_t element_bytes;
  int32_t version;
  uint8_t rank;
  enum TypeCode code;
  enum Attribute attribute;
  uint8_t flags;
  Dimension dimensions[MOST_RANK + 1];
} Array;

/* A descriptor in Flang's tables, with the words after its head. */
#define TABLE(Element, words) \
  struct { const Element *base; int64_t head[2], rest[words]; }
#define COUNT_OF(table) ((table).rest[1])

typedef struct {
  int8_t genre;
  int64_t value;
} Bound;

enum Genre : uint8_t { DATA_COMPONENT = 1, POINTER_COMPONENT, ALLOCATABLE_COMPONENT };

typedef struct {
  TABLE(char, 0) name;
  enum Genre genre;
  enum Category category;
  uint8_t kind, rank;
  int64_t offset;
  Bound length;
  TABLE(struct Type, 2) type;
  TABLE(Bound, 5) lengths;
  TABLE(Bound, 8) bounds;
  const void *initial_value;
} Component;

typedef struct {
  TABLE(char, 0) name;
  int64_t offset;
  void *initial_value;
} ProcedureComponent;

typedef struct Type {
  TABLE(void, 5) bindings;
  TABLE(char, 0) name;
  size_t bytes;
  TABLE(struct Type, 2) uninstantiated;
  TABLE(int64_t, 3) kinds;
  TABLE(int8_t, 3) length_kinds;
  TABLE(Component, 5) components;
  TABLE(ProcedureComponent, 5) procedure_components;
  TABLE(void, 5) specials;
  uint32_t special_bits;
  bool has_parent, needs_no_initialising, needs_no_destroying, has_no_final, has_no_defined_assignment;
} Type;

static_assert(sizeof(Component) == 256 && sizeof(Type) == 440);

/* The link defines these. Without a type, all the code for them drops out. */
extern const Type *const __fortran_types[];
extern const int __fortran_type_count;
extern const bool __fortran_may_write_errors;

#define EACH_DIMENSION(d, array) \
  _Pragma("unroll") for (int d = 0; d < MOST_RANK; d++) if (d == (array)->rank) break; else

#define EACH_COMPONENT(component, type) \
  for (auto component = (type)->components.base; \
       component != (type)->components.base + COUNT_OF((type)->components); component++)

static int64_t count_of(const Array *array) {
  int64_t count = 1;
  for (int d = 0; d < array->rank; d++) count *= array->dimensions[d].extent;
  return count;
}

/* The element at a position in array element order. A scalar is at every position. */
static char *element(const Array *array, int64_t position) {
  char *address = array->base;
  for (int d = 0; d < array->rank; d++) {
    Dimension dimension = array->dimensions[d];
    int64_t outer = d + 1 < array->rank ? (uint64_t)position / dimension.extent : 0;
    address += (position - outer * dimension.extent) * dimension.stride;
    position = outer;
  }
  return address;
}

static bool is_character(const Array *array) {
  return array->code == CHARACTER_1 || array->code == CHARACTER_2 || array->code == CHARACTER_4;
}

static bool is_real(const Array *array) { return array->code == REAL_4 || array->code == REAL_8; }
static bool is_complex(const Array *array) { return array->code == COMPLEX_4 || array->code == COMPLEX_8; }

static bool is_logical(const Array *array) {
  return array->code == LOGICAL_1 || (array->code >= LOGICAL_2 && array->code <= LOGICAL_8);
}

/* Any integer, real, complex or logical value. An integer is also given as a real. */
typedef struct {
  int64_t integer;
  double real, imaginary;
} Number;

/* The positions `first`, `first + step` and so on. */
typedef struct {
  int64_t first, step, count;
} Line;

static const char HEAP_IS_FULL[] = "the device's heap is full; raise WARPLINE_HEAP_SIZE";

/* descriptors.c */
static int64_t load_integer(const void *address, size_t bytes);
static Number number_at(const Array *array, int64_t position, Place place);
static void set_number(const Array *array, int64_t position, Number number);
static int64_t integer_at(const Array *array, int64_t position);
static void store_integer(void *address, size_t bytes, int64_t value);
static void copy_bytes(void *to, const void *from, size_t bytes);
static void copy_descriptor(Array *to, const Array *from);
static void take_type(Array *to, const Array *from);
static void set_bounds(Array *array, int d, int64_t lower, int64_t upper);
static bool try_to_allocate(Array *array);
static void allocate(Array *array, Place place);
static void *allocate_bytes(void *earlier, size_t bytes, Place place);

/* derived.c. Each takes a null type as one that needs nothing done. */
static const Type **type_slot(const Array *array);
static const Type *type_of(const Array *array, const Type *declared, Place place);
static size_t bytes_of(enum Category category, int kind);
static size_t element_bytes_of(const Component *component);
static int64_t elements_of(const Component *component);
static void establish(Array *array, enum Category category, int kind, size_t bytes, int rank,
                      const Type *type, enum Attribute attribute);
static void initialise(const Array *array, const Type *type);
static void own_components(char *object, const Type *type, Place place);
static void destroy(const Array *array, const Type *type, bool finalises, Place place);

/* assignment.c */
static void copy_element(const Array *to, int64_t at, const Array *from, int64_t position, Place place);
static void clone(Array *copy, const Array *from, const Type *type, Place place);

/* reductions.c */
static Line line_along(const Array *array, int d, int64_t position);
static int checked_dimension(int number, int rank, Place place);
static bool is_selected(const Array *mask, int64_t position);

/* characters.c */
static void pad_text(char *text, size_t start, size_t end, enum TypeCode code);
static int compare_texts(const Array *x, int64_t i, const Array *y, int64_t j, Place place);
