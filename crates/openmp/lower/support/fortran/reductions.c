/* The intrinsics that reduce or search an array, and the products.
 *
 * When it optimises, Flang writes the common cases as loops. So these are small and general, not fast.
 * The descriptor of a result arrives with its type and its rank. */

#include "fortran.h"

/* A logical is the integer 0 or 1, so `any` is a bitwise or and `count` is a sum. */
enum Operation { SUM, PRODUCT, BIT_AND, BIT_OR, BIT_XOR, NORM, GREATEST, LEAST, EQUAL };

typedef struct {
  enum Operation operation;
  const Array *array, *mask;
  Place place;
  /* What `findloc` looks for. */
  const Array *wanted;
  bool is_backwards;
} Reduction;

static Line whole(const Array *array) { return (Line){0, 1, count_of(array)}; }

/* The line along dimension `d` that has this position in the array without that dimension. */
static Line line_along(const Array *array, int d, int64_t position) {
  int64_t step = 1, count = array->dimensions[d].extent;
  for (int inner = 0; inner < d; inner++) step *= array->dimensions[inner].extent;
  return (Line){position % step + position / step * step * count, step, count};
}

static int checked_dimension(int number, int rank, Place place) {
  if (number < 1 || number > rank) fail("`dim` is not a dimension of the array", place);
  return number - 1;
}

static bool is_selected(const Array *mask, int64_t position) { return !mask || integer_at(mask, position); }

static Number times(Number x, Number y, bool is_complex) {
  int64_t integer = (uint64_t)x.integer * y.integer;
  if (!is_complex) return (Number){integer, x.real * y.real, 0};
  return (Number){0, x.real * y.real - x.imaginary * y.imaginary, x.real * y.imaginary + x.imaginary * y.real};
}

static Number plus(Number x, Number y) {
  return (Number){(uint64_t)x.integer + y.integer, x.real + y.real, x.imaginary + y.imaginary};
}

/* The sum of squares is `scaled` times the square of `greatest`, so that it cannot overflow. */
typedef struct {
  double greatest, scaled;
} Squares;

INLINE static void add_square(Squares *sum, double x) {
  x = __builtin_fabs(x);
  double ratio = x == sum->greatest ? 1 : x > sum->greatest ? sum->greatest / x : x / sum->greatest;
  if (x > sum->greatest) *sum = (Squares){x, sum->scaled * ratio * ratio + 1};
  else sum->scaled += ratio * ratio;
}

NOINLINE static Number fold(const Reduction *own, Line line) {
  enum Operation operation = own->operation;
  Number result = operation == PRODUCT ? (Number){1, 1, 0} : (Number){.integer = -(operation == BIT_AND)};
  Squares squares = {};
  for (int64_t position = line.first; line.count--; position += line.step) {
    if (!is_selected(own->mask, position)) continue;
    Number x = number_at(own->array, position, own->place);
    if (operation == SUM) result = plus(result, x);
    else if (operation == PRODUCT) result = times(result, x, is_complex(own->array));
    else if (operation == BIT_AND) result.integer &= x.integer;
    else if (operation == BIT_OR) result.integer |= x.integer;
    else if (operation == BIT_XOR) result.integer ^= x.integer;
    else add_square(&squares, x.real);
  }
  if (operation == NORM) result.real = squares.greatest * __builtin_sqrt(squares.scaled);
  return result;
}

enum { UNORDERED = 2 };

/* -1, 0, 1 or `UNORDERED`. */
NOINLINE static int compare(const Array *x, int64_t i, const Array *y, int64_t j, Place place) {
  if (is_character(x)) return compare_texts(x, i, y, j, place);
  Number a = number_at(x, i, place), b = number_at(y, j, place);
  if (!is_real(x) && !is_real(y) && !is_complex(x) && !is_complex(y))
    return (a.integer > b.integer) - (a.integer < b.integer);
  if (__builtin_isunordered(a.real, b.real) || a.imaginary != b.imaginary) return UNORDERED;
  return (a.real > b.real) - (a.real < b.real);
}

/* The element's number in the line, or 0 if there is none. A NaN is an extreme only among NaNs. */
NOINLINE static int64_t search(const Reduction *own, Line line) {
  int64_t found = 0, best = 0;
  for (int64_t step = 0; step < line.count; step++) {
    int64_t index = own->is_backwards ? line.count - 1 - step : step, at = line.first + index * line.step;
    if (!is_selected(own->mask, at)) continue;
    if (own->operation == EQUAL) {
      if (!compare(own->array, at, own->wanted, 0, own->place)) return index + 1;
      continue;
    }
    int order = found ? compare(own->array, at, own->array, best, own->place) : 0;
    bool is_better = order == UNORDERED ? !compare(own->array, at, own->array, at, own->place)
                                        : order == (own->operation == GREATEST ? 1 : -1);
    if (!found || is_better) found = index + 1, best = at;
  }
  return found;
}

NOINLINE static Number extreme(const Reduction *own, Line line) {
  int64_t found = search(own, line);
  if (found) return number_at(own->array, line.first + (found - 1) * line.step, own->place);
  int64_t most = INT64_MAX >> (64 - 8 * MIN(own->array->element_bytes, 8));
  double huge = own->array->code == REAL_4 ? __FLT_MAX__ : __DBL_MAX__;
  return own->operation == LEAST ? (Number){most, huge, 0} : (Number){-most - 1, -huge, 0};
}

static void put_extreme_text(const Array *result, int64_t at, const Reduction *own, Line line) {
  int64_t found = search(own, line);
  if (found) return copy_element(result, at, own->array, line.first + (found - 1) * line.step, own->place);
  for (size_t i = 0; i < result->element_bytes; i++) element(result, at)[i] = own->operation == LEAST ? 127 : 0;
}

/* Allocates a result that lacks dimension `number`, and gives that dimension's index. */
NOINLINE static int allocate_without(Array *result, const Array *array, int number, Place place) {
  int dropped = checked_dimension(number, array->rank, place);
  for (int d = 0; d < result->rank; d++) set_bounds(result, d, 1, array->dimensions[d + (d >= dropped)].extent);
  if (is_character(result)) result->element_bytes = array->element_bytes;
  allocate(result, place);
  return dropped;
}

#define ALONG(result, own, number, position, line) \
  for (int64_t d = allocate_without(result, (own)->array, number, (own)->place), position = count_of(result); \
       position-- && (line = line_along((own)->array, d, position), true);)

NOINLINE static void fold_along(Array *result, int number, const Reduction *own) {
  Line line;
  ALONG(result, own, number, position, line) set_number(result, position, fold(own, line));
}

NOINLINE static void extremes_along(Array *result, int number, const Reduction *own) {
  Line line;
  ALONG(result, own, number, position, line) {
    if (is_character(result)) put_extreme_text(result, position, own, line);
    else set_number(result, position, extreme(own, line));
  }
}

NOINLINE static void search_along(Array *result, int number, const Reduction *own) {
  Line line;
  ALONG(result, own, number, position, line) set_number(result, position, (Number){.integer = search(own, line)});
}

NOINLINE static void search_whole(Array *result, const Reduction *own) {
  int64_t position = search(own, whole(own->array)) - 1;
  set_bounds(result, 0, 1, own->array->rank);
  allocate(result, own->place);
  for (int d = 0; d < own->array->rank; d++) {
    int64_t extent = own->array->dimensions[d].extent;
    set_number(result, d, (Number){.integer = position < 0 ? 0 : position % extent + 1});
    if (position >= 0) position /= extent;
  }
}

#define REDUCTION(operation, mask, ...) (&(Reduction){operation, array, mask, HERE, __VA_ARGS__})
#define WHOLE(name, Result, field, routine, operation) \
  Result ENTRY(name)(const Array *array, AT, int, const Array *mask) { \
    return routine(REDUCTION(operation, mask), whole(array)).field; \
  }
#define OF_INTEGERS(name, ...) \
  WHOLE(name##1, int8_t, integer, __VA_ARGS__) WHOLE(name##2, int16_t, integer, __VA_ARGS__) \
  WHOLE(name##4, int32_t, integer, __VA_ARGS__) WHOLE(name##8, int64_t, integer, __VA_ARGS__)
#define OF_NUMBERS(name, ...) \
  OF_INTEGERS(name##Integer, __VA_ARGS__) \
  WHOLE(name##Real4, float, real, __VA_ARGS__) WHOLE(name##Real8, double, real, __VA_ARGS__)
#define OF_COMPLEX(name, Part, operation) \
  void ENTRY(name)(Part *result, const Array *array, AT, int, const Array *mask) { \
    Number total = fold(REDUCTION(operation, mask), whole(array)); \
    result[0] = total.real, result[1] = total.imaginary; \
  }
#define WITH_DIMENSION(name, routine, operation) \
  void ENTRY(name##Dim)(Array *result, const Array *array, int number, AT, const Array *mask) { \
    routine(result, number, REDUCTION(operation, mask)); \
  }
#define ARITHMETIC(name, operation) \
  OF_NUMBERS(name, fold, operation) WITH_DIMENSION(name, fold_along, operation) \
  OF_COMPLEX(Cpp##name##Complex4, float, operation) OF_COMPLEX(Cpp##name##Complex8, double, operation)
#define BITWISE(name, logical_name, operation) \
  OF_INTEGERS(name, fold, operation) WITH_DIMENSION(name, fold_along, operation) \
  bool ENTRY(logical_name)(const Array *array, AT, int) { \
    return fold(REDUCTION(operation, nullptr), whole(array)).integer; \
  } \
  void ENTRY(logical_name##Dim)(Array *result, const Array *array, int number, AT) { \
    fold_along(result, number, REDUCTION(operation, nullptr)); \
  }
#define EXTREME(name, operation) \
  OF_NUMBERS(name##val, extreme, operation) WITH_DIMENSION(name##val, extremes_along, operation) \
  void ENTRY(name##valCharacter)(Array *result, const Array *array, AT, const Array *mask) { \
    result->element_bytes = array->element_bytes; \
    allocate(result, HERE); \
    put_extreme_text(result, 0, REDUCTION(operation, mask), whole(array)); \
  } \
  void ENTRY(name##loc)(Array *result, const Array *array, int, AT, const Array *mask, bool back) { \
    search_whole(result, REDUCTION(operation, mask, nullptr, back)); \
  } \
  void ENTRY(name##locDim)(Array *result, const Array *array, int, int number, AT, const Array *mask, bool back) { \
    search_along(result, number, REDUCTION(operation, mask, nullptr, back)); \
  }

ARITHMETIC(Sum, SUM)
ARITHMETIC(Product, PRODUCT)
BITWISE(IAll, All, BIT_AND)
BITWISE(IAny, Any, BIT_OR)
BITWISE(IParity, Parity, BIT_XOR)
EXTREME(Max, GREATEST)
EXTREME(Min, LEAST)

int64_t ENTRY(Count)(const Array *array, AT, int) { return fold(REDUCTION(SUM, nullptr), whole(array)).integer; }

void ENTRY(CountDim)(Array *result, const Array *array, int number, int, AT) {
  fold_along(result, number, REDUCTION(SUM, nullptr));
}

void ENTRY(Findloc)(Array *result, const Array *array, const Array *wanted, int, AT, const Array *mask, bool back) {
  search_whole(result, REDUCTION(EQUAL, mask, wanted, back));
}

void ENTRY(FindlocDim)(Array *result, const Array *array, const Array *wanted, int, int number, AT,
                       const Array *mask, bool back) {
  search_along(result, number, REDUCTION(EQUAL, mask, wanted, back));
}

void ENTRY(Norm2Dim)(Array *result, const Array *array, int number, AT) {
  fold_along(result, number, REDUCTION(NORM, nullptr));
}

/* Flang never writes `norm2` as a loop, and a kernel's short vectors deserve one. The plain sum is kept
 * if it has neither overflowed nor lost its small terms. */
#define NORM_OF(kind, Real, least_safe, most_safe) \
  Real ENTRY(Norm2_##kind)(const Array *array, AT, int) { return fold(REDUCTION(NORM, nullptr), whole(array)).real; } \
  INLINE Real ENTRY(Norm2_##kind##_locals)(const Array *array, AT, int, size_t bytes) { \
    if (array->rank != 1) { \
      Array copy; \
      return ENTRY(Norm2_##kind)(__builtin_memcpy(&copy, array, bytes), file, line, 0); \
    } \
    Dimension along = array->dimensions[0]; \
    Real sum = 0; \
    for (int64_t i = 0; i < along.extent; i++) { \
      Real x = *(const Real *)(array->base + i * along.stride); \
      sum += x * x; \
    } \
    if (sum > least_safe && sum <= most_safe) return __builtin_elementwise_sqrt(sum); \
    Squares squares = {}; \
    for (int64_t i = 0; i < along.extent; i++) add_square(&squares, *(const Real *)(array->base + i * along.stride)); \
    return squares.greatest * __builtin_sqrt(squares.scaled); \
  }

NORM_OF(4, float, 0x1p-90f, __FLT_MAX__)
NORM_OF(8, double, 0x1p-900, __DBL_MAX__)

NOINLINE static Number inner_product(const Array *x, Line along_x, const Array *y, Line along_y,
                                     bool conjugates, Place place) {
  if (along_x.count != along_y.count) fail("the factors of a product differ in length", place);
  Number sum = {};
  for (int64_t i = 0; i < along_x.count; i++) {
    Number a = number_at(x, along_x.first + i * along_x.step, place);
    if (conjugates) a.imaginary = -a.imaginary;
    Number b = number_at(y, along_y.first + i * along_y.step, place);
    sum = plus(sum, times(a, b, is_complex(x) || is_complex(y)));
  }
  return sum;
}

#define DOT inner_product(x, whole(x), y, whole(y), true, HERE)
#define DOT_PRODUCT(name, Result, field) \
  Result ENTRY(DotProduct##name)(const Array *x, const Array *y, AT) { return DOT.field; }
#define COMPLEX_DOT_PRODUCT(kind, Part) \
  void ENTRY(CppDotProductComplex##kind)(Part *result, const Array *x, const Array *y, AT) { \
    Number sum = DOT; \
    result[0] = sum.real, result[1] = sum.imaginary; \
  }

DOT_PRODUCT(Integer1, int8_t, integer)
DOT_PRODUCT(Integer2, int16_t, integer)
DOT_PRODUCT(Integer4, int32_t, integer)
DOT_PRODUCT(Integer8, int64_t, integer)
DOT_PRODUCT(Logical, bool, integer)
DOT_PRODUCT(Real4, float, real)
DOT_PRODUCT(Real8, double, real)
COMPLEX_DOT_PRODUCT(4, float)
COMPLEX_DOT_PRODUCT(8, double)

/* `summed` is the dimension of `x` that the product runs along. */
NOINLINE static void multiply(Array *result, const Array *x, int summed, const Array *y, Place place) {
  int64_t rows = x->rank == 2 ? x->dimensions[1 - summed].extent : 1;
  int64_t columns = y->rank == 2 ? y->dimensions[1].extent : 1;
  if (x->rank == 2) set_bounds(result, 0, 1, rows);
  if (y->rank == 2) set_bounds(result, result->rank - 1, 1, columns);
  allocate(result, place);
  for (int64_t i = 0; i < rows * columns; i++) {
    Line row = line_along(x, summed, i % rows), column = line_along(y, 0, i / rows);
    set_number(result, i, inner_product(x, row, y, column, false, place));
  }
}

void ENTRY(Matmul)(Array *result, const Array *x, const Array *y, AT) { multiply(result, x, x->rank - 1, y, HERE); }
void ENTRY(MatmulTranspose)(Array *result, const Array *x, const Array *y, AT) { multiply(result, x, 0, y, HERE); }
