/* `allocate`, `deallocate`, `move_alloc` and pointer assignment. The memory is the device's heap. */

#include "fortran.h"

/* Flang's values for `stat=`. */
enum Status { SUCCEEDED, NOT_ALLOCATED = 11, ALREADY_ALLOCATED = 12, NO_MEMORY = 19 };

/* What a statement does with a failure. */
typedef struct {
  bool has_status;
  const Array *message;
  Place place;
} Handler;

#define HANDLED bool has_status, const Array *message, AT
#define HANDLER ((Handler){has_status, message, HERE})

static int refuse(enum Status status, const char *text, Handler handler) {
  if (!handler.has_status) fail(text, handler.place);
  for (size_t i = 0; handler.message && handler.message->base && i < handler.message->element_bytes; i++)
    handler.message->base[i] = *text ? *text++ : ' ';
  return status;
}

static int allocate_variable(Array *array, Handler handler) {
  if (array->base && array->attribute == ALLOCATABLE)
    return refuse(ALREADY_ALLOCATED, "the variable is allocated already", handler);
  if (!try_to_allocate(array)) return refuse(NO_MEMORY, HEAP_IS_FULL, handler);
  if (__fortran_type_count) initialise(array, type_of(array, nullptr, handler.place));
  return SUCCEEDED;
}

static int allocate_from(Array *array, const Array *source, Handler handler) {
  int status = allocate_variable(array, handler);
  for (int64_t i = status ? 0 : count_of(array); i--;) copy_element(array, i, source, i, handler.place);
  return status;
}

static int deallocate_variable(Array *array, Handler handler) {
  if (!array->base) return refuse(NOT_ALLOCATED, "the variable is not allocated", handler);
  destroy(array, type_of(array, nullptr, handler.place), true, handler.place);
  free(array->base);
  array->base = nullptr;
  return SUCCEEDED;
}

/* A polymorphic variable that is not allocated has its declared type. */
static void return_to_type(Array *array, const Type *type) {
  if (!type_slot(array)) return;
  *type_slot(array) = type, array->code = type ? DERIVED : ANY_TYPE;
  if (type) array->element_bytes = type->bytes;
}

static int deallocate_polymorphic(Array *array, const Type *type, Handler handler) {
  int status = deallocate_variable(array, handler);
  if (!status) return_to_type(array, type);
  return status;
}

static void apply_mould(Array *array, const Array *mould, int rank) {
  array->base = nullptr, array->rank = rank;
  take_type(array, mould);
  for (int d = 0; d < MIN(rank, mould->rank); d++) array->dimensions[d] = mould->dimensions[d];
}

/* The routines that an allocatable and a pointer both have. One that is allocated is left alone, so that
 * `allocate` can report it. */
#define STATEMENTS(Kind, PREPARE, SUFFIX, attribute) \
  void ENTRY(Kind##PREPARE##Intrinsic##SUFFIX)(Array *array, enum Category category, int kind, int rank, int) { \
    if (!array->base || attribute == POINTER) \
      establish(array, category, kind, bytes_of(category, kind), rank, nullptr, attribute); \
  } \
  void ENTRY(Kind##PREPARE##Character##SUFFIX)(Array *array, int64_t length, int kind, int rank, int) { \
    if (!array->base || attribute == POINTER) \
      establish(array, CHARACTERS, kind, MAX(length, 0) * kind, rank, nullptr, attribute); \
  } \
  void ENTRY(Kind##PREPARE##Derived##SUFFIX)(Array *array, const Type *type, int rank, int) { \
    if (!array->base || attribute == POINTER) establish(array, RECORDS, 0, type->bytes, rank, type, attribute); \
  } \
  void ENTRY(Kind##ApplyMold)(Array *array, const Array *mould, int rank) { \
    if (!array->base || attribute == POINTER) apply_mould(array, mould, rank); \
  } \
  INLINE void ENTRY(Kind##SetBounds)(Array *array, int d, int64_t lower, int64_t upper) { \
    if (!array->base || attribute == POINTER) set_bounds(array, d, lower, upper); \
  } \
  int ENTRY(Kind##AllocateSource)(Array *array, const Array *source, HANDLED) { \
    return allocate_from(array, source, HANDLER); \
  } \
  int ENTRY(Kind##Deallocate)(Array *array, HANDLED) { return deallocate_variable(array, HANDLER); } \
  int ENTRY(Kind##DeallocatePolymorphic)(Array *array, const Type *type, HANDLED) { \
    return deallocate_polymorphic(array, type, HANDLER); \
  }

STATEMENTS(Allocatable, Init, ForAllocate, ALLOCATABLE)
STATEMENTS(Pointer, Nullify, , POINTER)

int ENTRY(AllocatableAllocate)(Array *array, void *, HANDLED, void *) { return allocate_variable(array, HANDLER); }
int ENTRY(PointerAllocate)(Array *array, HANDLED, void *) { return allocate_variable(array, HANDLER); }

int ENTRY(MoveAlloc)(Array *to, Array *from, const Type *declared, HANDLED) {
  if (to == from) return SUCCEEDED;
  if (to->base) deallocate_variable(to, HANDLER);
  if (!from->base) return SUCCEEDED;
  take_type(to, from);
  for (int d = 0; d < from->rank; d++) to->dimensions[d] = from->dimensions[d];
  to->base = from->base, from->base = nullptr;
  if (declared) return_to_type(from, declared);
  return SUCCEEDED;
}

void ENTRY(PointerAssociateScalar)(Array *pointer, void *target) { pointer->base = target; }

void ENTRY(PointerAssociate)(Array *pointer, const Array *target) {
  pointer->base = target->base;
  take_type(pointer, target);
  for (int d = 0; d < pointer->rank; d++) pointer->dimensions[d] = target->dimensions[d];
}

void ENTRY(PointerAssociateLowerBounds)(Array *pointer, const Array *target, const Array *lower) {
  ENTRY(PointerAssociate)(pointer, target);
  for (int d = 0; d < pointer->rank; d++)
    pointer->dimensions[d].lower = pointer->dimensions[d].extent ? integer_at(lower, d) : 1;
}

void ENTRY(PointerAssociateRemappingMonomorphic)(Array *pointer, const Array *target, const Array *bounds, AT) {
  int64_t stride = target->rank ? target->dimensions[0].stride : 0, available = count_of(target);
  pointer->base = target->base;
  for (int d = 0; d < pointer->rank; d++) {
    set_bounds(pointer, d, integer_at(bounds, 2 * d), integer_at(bounds, 2 * d + 1));
    pointer->dimensions[d].stride = stride;
    stride *= pointer->dimensions[d].extent;
  }
  if (count_of(pointer) > available) fail("the pointer's bounds hold more elements than its target", HERE);
}

void ENTRY(PointerAssociateRemapping)(Array *pointer, const Array *target, const Array *bounds, AT) {
  take_type(pointer, target);
  ENTRY(PointerAssociateRemappingMonomorphic)(pointer, target, bounds, file, line);
}

INLINE bool ENTRY(PointerIsAssociated)(const Array *pointer) { return pointer->base; }

bool ENTRY(PointerIsAssociatedWith)(const Array *pointer, const Array *target) {
  if (!target) return pointer->base;
  bool is_same = target->base && pointer->base == target->base && pointer->rank == target->rank &&
                 pointer->element_bytes == target->element_bytes &&
                 (target->element_bytes || target->code == DERIVED);
  for (int d = 0; is_same && d < pointer->rank; d++) {
    Dimension own = pointer->dimensions[d], theirs = target->dimensions[d];
    is_same = own.extent && own.extent == theirs.extent && (own.extent == 1 || own.stride == theirs.stride);
  }
  return is_same;
}
