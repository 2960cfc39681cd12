/* Turns Fortran's arrays into the items of a request. See `warpline_abi::fortran`. */

#include "libomp.h"

/* Every unit that maps has a copy, which is not worth the optimiser's time. */
#define OUT_OF_LINE __attribute__((noinline, optnone))

void __warpline_item(void *request, const char *name, unsigned flags, void *begin, unsigned long size, void *object,
                     void *base_pointer);
void __warpline_repeat(void *request, unsigned long count, unsigned long stride);
int __warpline_is_on_host(void *request, const void *begin, unsigned long size);

enum { MOST_DIMENSIONS = 15, DESCRIPTOR_VERSION = 20240719 };

struct index_range {
  long first, last, stride;
};

struct descriptor {
  char *base;
  long element_size;
  int version;
  unsigned char rank, type, attribute, extra;
  struct {
    long lower_bound, extent, stride;
  } dimensions[];
};

typedef void Mapper(void *request, unsigned flags, char *element, void *object);

/* The elements of a section, in the order of their addresses. */
struct section {
  /* From the array's first element to the lowest, and from there to the end of the highest. */
  long start, span;
  /* Only the dimensions that have more than one index. */
  long rank, counts[MOST_DIMENSIONS], strides[MOST_DIMENSIONS];
};

ALWAYS_INLINE static inline void measure(struct section *section, long size, long rank,
                                         const struct index_range *ranges) {
  section->start = section->rank = 0;
  section->span = size;
  for (const struct index_range *each = ranges; each != ranges + rank; each++) {
    long count = each->last - each->first + 1, stride = each->stride < 0 ? -each->stride : each->stride;
    if (count < 1) {
      section->start = section->span = 0;
      return;
    }
    section->start += (each->stride < 0 ? each->last : each->first) * each->stride;
    section->span += (count - 1) * stride;
    section->counts[section->rank] = count;
    section->strides[section->rank] = stride;
    section->rank += count > 1;
  }
}

ALWAYS_INLINE static inline void describe(struct index_range *ranges, const struct descriptor *array,
                                          const struct index_range *chosen) {
  for (int each = 0; each < array->rank; each++) {
    ranges[each] = chosen ? chosen[each] : (struct index_range){0, array->dimensions[each].extent - 1, 0};
    ranges[each].stride = array->dimensions[each].stride;
  }
}

OUT_OF_LINE void __warpline_map_section(void *request, const char *name, unsigned flags, char *base, void *object,
                                        void *base_pointer, long size, long rank, const struct index_range *ranges,
                                        Mapper *mapper) {
  struct section section = {};
  if (base && size > 0) measure(&section, size, rank, ranges);
  /* A pointer that no clause names may lead to the device's memory, or to none. */
  if (flags & ITEM_IF_ON_HOST && section.span && !__warpline_is_on_host(request, base + section.start, section.span))
    section.span = 0;
  unsigned own = flags & ~(ITEM_UPDATE | ITEM_BY_MAPPER), storage_only = own & ~(ITEM_TO | ITEM_FROM);
  if (!section.span) {
    /* It is only looked up, and changes no count. */
    unsigned lookup = (storage_only & ~ITEM_PRESENT) | ITEM_IMPLICIT;
    __warpline_item(request, name, lookup, base, 0, base ? object : nullptr, base_pointer);
    return;
  }
  char *lowest = base + section.start;
  long row = size, dense = 0, elements = 1;
  while (dense < section.rank && section.strides[dense] == row) row *= section.counts[dense++];
  /* A section with gaps gets storage for all that it spans, and only its rows are copied. */
  bool is_copied = own != storage_only && !(flags & ITEM_BY_MAPPER);
  if (!(flags & ITEM_UPDATE) && (dense < section.rank || !is_copied))
    __warpline_item(request, name, storage_only, lowest, section.span, object, base_pointer);
  if (is_copied) {
    __warpline_item(request, name, own, lowest, row, object, dense < section.rank ? nullptr : base_pointer);
    for (long each = dense; each < section.rank; each++)
      __warpline_repeat(request, section.counts[each], section.strides[each]);
  }
  if (!mapper) return;
  for (long each = 0; each < section.rank; each++) elements *= section.counts[each];
  for (long number = 0; number < elements; number++) {
    char *element = lowest;
    for (long each = 0, rest = number; each < section.rank; rest /= section.counts[each++])
      element += rest % section.counts[each] * section.strides[each];
    mapper(request, flags & ~(ITEM_BY_MAPPER | ITEM_UNATTACHED), element, object);
  }
}

OUT_OF_LINE void __warpline_map_described(void *request, const char *name, unsigned flags,
                                          const struct descriptor *array, void *object, void *base_pointer,
                                          const struct index_range *chosen, Mapper *mapper) {
  if (!array) return;
  /* Such a pointer may also be undefined. */
  if (flags & ITEM_IF_ON_HOST && (array->version != DESCRIPTOR_VERSION || array->rank > MOST_DIMENSIONS)) return;
  struct index_range ranges[MOST_DIMENSIONS];
  if (array->base) describe(ranges, array, chosen);
  __warpline_map_section(request, name, flags, array->base, object ? object : array->base, base_pointer,
                         array->element_size, array->rank, ranges, mapper);
}

OUT_OF_LINE long __warpline_span(const struct descriptor *array, long *start) {
  struct index_range ranges[MOST_DIMENSIONS];
  struct section section = {};
  if (array->base) {
    describe(ranges, array, nullptr);
    measure(&section, array->element_size, array->rank, ranges);
  }
  *start = section.start;
  return section.span;
}

int dprintf(int file, const char *format, ...);
_Noreturn void exit(int status);

/* As of gfortran 8. Its strides count elements. */
struct gfortran_descriptor {
  char *base;
  long offset, element_size;
  int version;
  signed char rank, type;
  short attribute;
  long span;
  struct {
    long stride, lower_bound, upper_bound;
  } dimensions[];
};

OUT_OF_LINE void *__warpline_for_gfortran(const struct descriptor *array, struct gfortran_descriptor *room) {
  if (!array) return 0;
  room->base = array->base;
  room->element_size = room->span = array->element_size;
  room->rank = (signed char)array->rank;
  room->offset = room->version = room->attribute = room->type = 0;
  for (int each = 0; each < array->rank; each++) {
    long bytes = array->dimensions[each].stride, stride = bytes / array->element_size;
    if (stride * array->element_size != bytes && array->dimensions[each].extent > 1) {
      dprintf(2, "warpline: error: gfortran's code cannot take this section of components for a `target` argument\n");
      exit(1);
    }
    room->dimensions[each].stride = stride;
    room->dimensions[each].lower_bound = 1;
    room->dimensions[each].upper_bound = array->dimensions[each].extent;
    room->offset -= stride;
  }
  return room;
}
