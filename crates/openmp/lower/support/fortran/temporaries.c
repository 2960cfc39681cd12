/* Storage that grows: array constructors of unknown length, and what `where` and `forall` save. */

#include "fortran.h"

/* Flang gives it 80 bytes. An array that is allocated from the start has its whole length. */
typedef struct {
  Array *array;
  int64_t count, room;
  bool takes_length, grows;
  Place place;
} Constructor;

void ENTRY(InitArrayConstructorVector)(Constructor *own, Array *array, bool takes_length, AT) {
  /* Its length may be known although that of its texts is not. */
  bool grows = !array->base && !(takes_length && array->dimensions[0].extent > 0);
  *own = (Constructor){array, .takes_length = takes_length, .grows = grows, .place = HERE};
  if (array->base) own->room = array->dimensions[0].extent;
  if (grows) array->dimensions[0] = (Dimension){1, 0, array->element_bytes};
}

/* Gives the position of the first new element. */
NOINLINE static int64_t extend(Constructor *own, int64_t more) {
  Array *array = own->array;
  own->count += more;
  if (own->count > own->room || !array->base) {
    own->room = MAX(2 * own->count, own->grows ? 8 : array->dimensions[0].extent);
    array->base = allocate_bytes(array->base, own->room * array->element_bytes, own->place);
    array->dimensions[0].stride = array->element_bytes;
  }
  if (own->grows) array->dimensions[0].extent = own->count;
  return own->count - more;
}

void ENTRY(PushArrayConstructorValue)(Constructor *own, const Array *from) {
  if (!own->array->base && own->takes_length) own->array->element_bytes = from->element_bytes;
  int64_t count = count_of(from), first = extend(own, count);
  for (int64_t i = 0; i < count; i++) copy_element(own->array, first + i, from, i, own->place);
}

void ENTRY(PushArrayConstructorSimpleScalar)(Constructor *own, const void *value) {
  int64_t position = extend(own, 1);
  copy_bytes(element(own->array, position), value, own->array->element_bytes);
}

typedef struct {
  Array *arrays;
  uint64_t count, room;
  Place place;
} Saved;

void *ENTRY(CreateDescriptorStack)(AT) {
  Saved *saved = allocate_bytes(nullptr, sizeof *saved, HERE);
  *saved = (Saved){.place = HERE};
  return saved;
}

static Array *next_saved(Saved *saved) {
  if (saved->count == saved->room) {
    saved->room = 2 * saved->room + 4;
    saved->arrays = allocate_bytes(saved->arrays, saved->room * sizeof(Array), saved->place);
  }
  return &saved->arrays[saved->count++];
}

void ENTRY(PushDescriptor)(Saved *saved, const Array *array) { copy_descriptor(next_saved(saved), array); }
void ENTRY(DescriptorAt)(Saved *saved, uint64_t i, Array *result) { copy_descriptor(result, &saved->arrays[i]); }
void ENTRY(DestroyDescriptorStack)(Saved *saved) { free(saved->arrays), free(saved); }

void *ENTRY(CreateValueStack)(AT) { return ENTRY(CreateDescriptorStack)(file, line); }
void ENTRY(ValueAt)(Saved *saved, uint64_t i, Array *result) { ENTRY(DescriptorAt)(saved, i, result); }

void ENTRY(PushValue)(Saved *saved, const Array *array) {
  clone(next_saved(saved), array, type_of(array, nullptr, saved->place), saved->place);
}

void ENTRY(DestroyValueStack)(Saved *saved) {
  for (Array *array = saved->arrays; array != saved->arrays + saved->count; array++) {
    destroy(array, type_of(array, nullptr, saved->place), false, saved->place);
    free(array->base);
  }
  ENTRY(DestroyDescriptorStack)(saved);
}
