/* Objects of derived type: their default values, their allocatable components and their dynamic types. */

#include "fortran.h"

static const Type **type_slot(const Array *array) {
  return array->flags & HAS_ADDENDUM ? (const Type **)&array->dimensions[array->rank] : nullptr;
}

/* A descriptor that was mapped holds the host's address of its type, which means nothing here. The type is
 * then taken to be `declared`, which must be null if the object may be polymorphic. */
static const Type *type_of(const Array *array, const Type *declared, Place place) {
  const Type *type = array->code == DERIVED && type_slot(array) ? *type_slot(array) : nullptr;
  if (!type) return nullptr;
  for (int i = 0; i < __fortran_type_count; i++)
    if (__fortran_types[i] == type) return type;
  if (__fortran_type_count && declared && declared->bytes == array->element_bytes) return declared;
  fail("a GPU cannot tell the dynamic type of an object that the host made", place);
}

/* The tables do not say which components are polymorphic. But a type that has one may need both a final procedure and a
 * defined assignment, and only in any other is the declared type sure to be the dynamic one. */
static const Type *type_of_component(const Array *array, const Component *component, const Type *holder, Place place) {
  bool is_fixed = holder->has_no_final || holder->has_no_defined_assignment;
  return type_of(array, is_fixed ? component->type.base : nullptr, place);
}

static enum TypeCode code_of(enum Category category, int kind) {
  int step = __builtin_ctz(kind | 16), real_step = kind == 10 ? 4 : kind < 4 ? kind - 2 : step;
  switch (category) {
  case INTEGERS: return INTEGER_1 + step;
  case UNSIGNEDS: return UNSIGNED_1 + step;
  case REALS: return REAL_2 + real_step;
  case COMPLEXES: return COMPLEX_2 + real_step;
  case CHARACTERS: return step ? CHARACTER_2 + step - 1 : CHARACTER_1;
  case LOGICALS: return step ? LOGICAL_2 + step - 1 : LOGICAL_1;
  default: return DERIVED;
  }
}

static size_t bytes_of(enum Category category, int kind) {
  return (kind == 10 ? 16 : kind == 3 ? 2 : kind) << (category == COMPLEXES);
}

/* Describes an array that is not allocated. */
static void establish(Array *array, enum Category category, int kind, size_t bytes, int rank,
                      const Type *type, enum Attribute attribute) {
  enum { VERSION = 20240719 };
  array->base = nullptr, array->element_bytes = bytes, array->version = VERSION, array->rank = rank;
  array->code = category == RECORDS && !type ? ANY_TYPE : code_of(category, kind);
  array->attribute = attribute, array->flags = category == RECORDS ? HAS_ADDENDUM : 0;
  for (int d = 0; d < rank; d++) array->dimensions[d] = (Dimension){1, 0, 0};
  if (category == RECORDS) *type_slot(array) = type;
}

static size_t element_bytes_of(const Component *component) {
  if (component->category == RECORDS) return component->type.base ? component->type.base->bytes : 0;
  if (component->category == CHARACTERS) return component->length.value * component->kind;
  return bytes_of(component->category, component->kind);
}

static int64_t elements_of(const Component *component) {
  int64_t count = 1;
  for (int d = 0; d < component->rank; d++)
    count *= MAX(component->bounds.base[2 * d + 1].value - component->bounds.base[2 * d].value + 1, 0);
  return count;
}

NOINLINE static void initialise_object(char *object, const Type *type) {
  EACH_COMPONENT(component, type) {
    char *address = object + component->offset;
    size_t bytes = element_bytes_of(component);
    const Type *inner = component->type.base;
    if (component->genre == POINTER_COMPONENT && component->initial_value) {
      copy_descriptor((Array *)address, component->initial_value);
    } else if (component->genre != DATA_COMPONENT) {
      establish((Array *)address, component->category, component->kind, bytes, component->rank, inner,
                component->genre == POINTER_COMPONENT ? POINTER : ALLOCATABLE);
    } else if (component->initial_value) {
      copy_bytes(address, component->initial_value, bytes * elements_of(component));
    } else if (inner && !inner->needs_no_initialising) {
      for (int64_t i = elements_of(component); i--;) initialise_object(address + i * bytes, inner);
    }
  }
  for (int64_t i = 0; i < COUNT_OF(type->procedure_components); i++) {
    const ProcedureComponent *component = &type->procedure_components.base[i];
    *(void **)(object + component->offset) = component->initial_value;
  }
}

static void initialise(const Array *array, const Type *type) {
  if (!__fortran_type_count || !type || type->needs_no_initialising) return;
  for (int64_t i = count_of(array); i--;) initialise_object(element(array, i), type);
}

static bool is_deep(const Type *type) { return __fortran_type_count && type && !type->needs_no_destroying; }

/* Gives an object whose bytes were copied its own copy of each allocatable component. */
NOINLINE static void own_components(char *object, const Type *type, Place place) {
  EACH_COMPONENT(component, type) {
    Array *array = (Array *)(object + component->offset);
    const Type *inner = component->type.base;
    if (component->genre == DATA_COMPONENT && is_deep(inner)) {
      for (int64_t i = elements_of(component); i--;) own_components((char *)array + i * inner->bytes, inner, place);
    } else if (component->genre == ALLOCATABLE_COMPONENT && array->base) {
      const char *original = array->base;
      int64_t count = count_of(array);
      allocate(array, place);
      copy_bytes(array->base, original, count * array->element_bytes);
      if ((inner = type_of_component(array, component, type, place))) *type_slot(array) = inner;
      while (is_deep(inner) && count--) own_components(array->base + count * inner->bytes, inner, place);
    }
  }
}

NOINLINE static void free_components(char *object, const Type *type, bool finalises, Place place) {
  if (finalises && !type->has_no_final) fail("a GPU cannot call a final procedure", place);
  EACH_COMPONENT(component, type) {
    Array *array = (Array *)(object + component->offset);
    const Type *inner = component->type.base;
    if (component->genre == DATA_COMPONENT && is_deep(inner)) {
      for (int64_t i = elements_of(component); i--;)
        free_components((char *)array + i * inner->bytes, inner, finalises, place);
    } else if (component->genre == ALLOCATABLE_COMPONENT && array->base) {
      inner = type_of_component(array, component, type, place);
      for (int64_t i = is_deep(inner) ? count_of(array) : 0; i--;)
        free_components(array->base + i * inner->bytes, inner, finalises, place);
      free(array->base);
      array->base = nullptr;
    }
  }
}

static void destroy(const Array *array, const Type *type, bool finalises, Place place) {
  if (!is_deep(type) || !array->base) return;
  for (int64_t i = count_of(array); i--;) free_components(element(array, i), type, finalises, place);
}

void ENTRY(Initialize)(const Array *array, AT) { initialise(array, type_of(array, nullptr, HERE)); }
void ENTRY(Destroy)(const Array *array) { destroy(array, type_of(array, nullptr, NOWHERE), true, NOWHERE); }

void ENTRY(DestroyWithoutFinalization)(const Array *array) {
  destroy(array, type_of(array, nullptr, NOWHERE), false, NOWHERE);
}

NOINLINE static void allocate_like(char *object, const char *original, const Type *type, Place place) {
  EACH_COMPONENT(component, type) {
    Array *array = (Array *)(object + component->offset);
    const Array *mould = (const Array *)(original + component->offset);
    const Type *inner = component->type.base;
    int64_t count = 0;
    char *own = (char *)array;
    const char *other = (const char *)mould;
    if (component->genre == ALLOCATABLE_COMPONENT && mould->base) {
      copy_descriptor(array, mould);
      allocate(array, place);
      if ((inner = type_of_component(array, component, type, place))) *type_slot(array) = inner;
      initialise(array, inner);
      count = count_of(array), own = array->base, other = mould->base;
    } else if (component->genre == DATA_COMPONENT) {
      count = elements_of(component);
    }
    while (is_deep(inner) && count--)
      allocate_like(own + count * inner->bytes, other + count * inner->bytes, inner, place);
  }
}

/* A `private` copy's allocatable components are allocated where the original's are. */
void ENTRY(InitializeClone)(const Array *copy, const Array *original, AT) {
  const Type *type = type_of(copy, nullptr, HERE);
  for (int64_t i = is_deep(type) ? count_of(copy) : 0; i--;)
    allocate_like(element(copy, i), element(original, i), type, HERE);
}

static bool extends(const Type *type, const Type *ancestor) {
  while (type && type != ancestor) type = type->has_parent ? type->components.base->type.base : nullptr;
  return type;
}

bool ENTRY(ClassIs)(const Array *array, const Type *type) {
  return extends(type_of(array, nullptr, NOWHERE), type);
}

bool ENTRY(SameTypeAs)(const Array *x, const Array *y) {
  return x->code == y->code && x->code != ANY_TYPE &&
         type_of(x, nullptr, NOWHERE) == type_of(y, nullptr, NOWHERE);
}

bool ENTRY(ExtendsTypeOf)(const Array *x, const Array *mould) {
  if (mould->code != DERIVED) return mould->code == ANY_TYPE || x->code == mould->code;
  return extends(type_of(x, nullptr, NOWHERE), type_of(mould, nullptr, NOWHERE));
}
