// What rewritten C++ uses. It must be valid C++11, needs no header, and is not preprocessed.

namespace std {
class type_info;
}

struct __omp_place {};
inline void *operator new(unsigned long, __omp_place, void *storage) noexcept { return storage; }
inline void operator delete(void *, __omp_place, void *) noexcept {}

template <bool> struct __omp_is {};

// Arrays of any rank are handled as a count of elements.

template <class E> inline void __omp_assign(E *to, E *from, unsigned long count) {
  for (unsigned long index = 0; index < count; index++) to[index] = from[index];
}

template <class E> inline void __omp_copy_construct(void *to, E *from, unsigned long count) {
  for (unsigned long index = 0; index < count; index++)
    ::new (__omp_place(), (void *)((E *)to + index)) E(from[index]);
}

template <class E> struct __omp_destroyer {
  E *elements;
  unsigned long count;
  ~__omp_destroyer() {
    while (count) elements[--count].~E();
  }
};

// Loops over a type that may be an integer or an iterator. An integer's counter is its own value,
// and an iterator's is its distance from the first.

template <class T> using __omp_is_integer = __omp_is<__is_integral(T) || __is_enum(T)>;

template <class T> inline long __omp_first(const T &first, __omp_is<true>) { return (long)first; }
template <class T> inline long __omp_first(const T &, __omp_is<false>) { return 0; }

template <class T> inline T __omp_at(const T &, long counter, __omp_is<true>) { return (T)counter; }
template <class T> inline T __omp_at(T first, long counter, __omp_is<false>) {
  first += counter;
  return first;
}

// An object that bounds an integer is converted to a number.
template <class B, class = char[__is_class(__remove_cvref(B)) ? 1 : -1]>
inline auto operator,(__omp_is<true>, B &&bound) -> decltype(+bound) { return +bound; }
// From `first` to `bound`, modulo 2 to the 64th.
template <class T, class B>
inline unsigned long __omp_distance(const T &first, const B &bound, __omp_is<true>) {
  typedef decltype(first + bound) Common;
  return (unsigned long)(Common)bound - (unsigned long)(Common)first;
}
template <class T, class B> inline unsigned long __omp_distance(T first, B bound, __omp_is<false>) {
  return (unsigned long)(bound - first);
}

// The bound of a pointer may point to `void`, or to a base class.
template <class T, class B> inline unsigned long __omp_distance(T *first, B *bound, __omp_is<false>) {
  return (unsigned long)((T *)bound - first);
}

template <class E, unsigned long N> inline E *__omp_begin(E (&range)[N], int) { return range; }
template <class E, unsigned long N> inline E *__omp_end(E (&range)[N], int) { return range + N; }
template <class R> inline auto __omp_begin(R &range, int) -> decltype(range.begin()) { return range.begin(); }
template <class R> inline auto __omp_end(R &range, int) -> decltype(range.end()) { return range.end(); }
template <class R> inline auto __omp_begin(R &range, long) -> decltype(begin(range)) { return begin(range); }
template <class R> inline auto __omp_end(R &range, long) -> decltype(end(range)) { return end(range); }

// The operand of a `decltype` that is to give this type.
template <class Declared> struct __omp_declared { Declared name; };

// A variable that is private in only some instances of a template is held in one of these two.
template <class T> struct __omp_copy {
  T value;
  void *address() { return (void *)__builtin_addressof(value); }
};
struct __omp_link {
  void *original;
  void *address() { return original; }
};
template <class T, class IsFirst> inline __omp_link __omp_hold(T &original, __omp_is<false>, IsFirst) {
  return {(void *)__builtin_addressof(original)};
}
template <class T> inline __omp_copy<T> __omp_hold(T &original, __omp_is<true>, __omp_is<true>) {
  return *(__omp_copy<T> *)__builtin_addressof(original);
}
template <class T> inline __omp_copy<T> __omp_hold(T &, __omp_is<true>, __omp_is<false>) { return {}; }

// Gives a visitor each object that another holds as a base or a member, and the place of each pointer and reference.
template <int> struct __omp_name {};
template <class Visitor, class T> inline void __omp_visit_each(Visitor &visitor, T *whole) {
  typedef __remove_cv(__remove_all_extents(T)) Element;
  for (unsigned long index = 0; index < sizeof(T) / sizeof(Element); index++) visitor.held((Element *)whole + index);
}
template <class Visitor, class T, class Part, unsigned long Role, unsigned long After>
inline void __omp_visit_part(Visitor &visitor, T *object, Part *(*)(char (*)[Role], char (*)[After])) {
  void *place = (char *)object + (After - 1);
  if constexpr (Role == __warpline_held) __omp_visit_each(visitor, (Part *)place);
  else if constexpr (Role == __warpline_virtual_base) visitor.held((Part *)object);
  else visitor.leading((Part **)place, __omp_is<Role == __warpline_reference && __warpline_type<Part>::is_complete>());
}
template <class Visitor, class T, class... Parts> inline void __omp_visit_parts(Visitor &visitor, T *object, void (*)(Parts...)) {
  (__omp_visit_part(visitor, object, Parts()), ...);
}
template <class Visitor, class T> inline void __omp_visit_parts(Visitor &visitor, T *object) {
  __omp_visit_parts(visitor, object, (typename __warpline_type<T>::parts *)0);
}

// Attaches a pointer. In any other object it attaches the pointers that its lambdas capture, also inside aggregates,
// and maps what they capture by reference.
template <class T> constexpr bool __omp_holds_closure() { return __warpline_type<T>::holds_closure; }
template <class T> inline void __omp_attach_all(void *request, const char *name, T *object);
template <bool IsCaptured> struct __omp_capture_mapper {
  void *request;
  const char *name;
  template <class T> void held(T *object) {
    __omp_capture_mapper<__warpline_type<T>::is_closure || (IsCaptured && __is_aggregate(T))> inner = {request, name};
    if constexpr (__omp_holds_closure<T>() || (IsCaptured && __is_aggregate(T))) __omp_visit_parts(inner, object);
  }
  template <class T> void leading(T **place, __omp_is<false>) {
    if (IsCaptured) __warpline_item(request, name, __omp_implicit, (void *)*place, 0, (void *)*place, (void *)place);
  }
  template <class T> void leading(T **place, __omp_is<true>) {
    if (!IsCaptured) return;
    const bool stays = __warpline_type<T>::is_frozen || __warpline_type<T>::is_fixed_closure;
    __warpline_item(request, name, __omp_implicit | __omp_to | (stays ? 0 : __omp_from), (void *)*place, sizeof(T), (void *)*place, (void *)place);
    __omp_attach_all(request, name, *place);
  }
};
template <class T> inline void __omp_attach_all(void *request, const char *name, T *object) {
  __omp_capture_mapper<__is_pointer(T)> visitor = {request, name};
  if constexpr (__is_pointer(T)) visitor.leading((void **)object, __omp_is<false>());
  else if constexpr (__omp_holds_closure<T>()) __omp_visit_each(visitor, object);
}
template <class T> inline void __omp_attach_each(void *request, const char *name, T *first, unsigned long size) {
  if constexpr (__omp_holds_closure<T>())
    for (unsigned long index = 0; index < size / sizeof(T); index++) __omp_attach_all(request, name, first + index);
}
template <class T> inline void __omp_map_captures(void *, const char *, unsigned, T *, __omp_is<false>) {}
template <class T> inline void __omp_map_captures(void *request, const char *name, unsigned flags, T *object, __omp_is<true>) {
  if (__warpline_type<T>::is_fixed_closure) flags &= ~__omp_from;
  __warpline_item(request, name, flags, (void *)object, sizeof(T), (void *)object, 0);
  __omp_attach_all(request, name, object);
}

// Argument-dependent look-up of reductions and mappers. Each declaration outside a function adds an
// overload of `__omp_look_up`, whose result names its type and its functions.

template <class> struct __omp_exactly {};
struct __omp_nothing {};

template <int Name, int Place, class Key>
auto __omp_found(int) -> decltype(__omp_look_up(__omp_name<Name>(), (Key *)0));
template <int Name, int Place, class Key> __omp_nothing *__omp_found(long);

template <class T, void Combine(void *, void *), void Initialize(void *, void *)> struct __omp_reducer {};
template <class T, void Map(void *, void *, void *)> struct __omp_mapper {};

template <class Element, class Found> struct __omp_callbacks {
  typedef __omp_nothing type;
  static void combine(void *, void *) {}
  static void initialize(void *, void *) {}
  static void map(void *, void *, void *) {}
};

// The declaration may be for a base class of the element.
template <class Element, class T, void Combine(void *, void *), void Initialize(void *, void *)>
struct __omp_callbacks<Element, __omp_reducer<T, Combine, Initialize> *> {
  typedef Element type;
  static T *part(void *element) { return (Element *)element; }
  static void combine(void *out, void *in) { Combine(part(out), part(in)); }
  static void initialize(void *copy, void *original) { start(copy, original, __omp_is<__is_same(Element, T)>()); }
  static void start(void *copy, void *original, __omp_is<true>) { Initialize(copy, original); }
  static void start(void *copy, void *original, __omp_is<false>) {
    ::new (__omp_place(), copy) Element();
    alignas(T) char initial[sizeof(T)];
    Initialize(initial, part(original));
    __omp_destroyer<T> destroyer = {(T *)initial, 1};
    *part(copy) = static_cast<T &&>(*(T *)initial);
  }
};

template <class Element, class T, void Map(void *, void *, void *)>
struct __omp_callbacks<Element, __omp_mapper<T, Map> *> {
  typedef Element type;
  static void map(void *request, void *object, void *flags) { Map(request, object, flags); }
};

template <int Name, int Place, class Element>
using __omp_found_mapper = __omp_callbacks<Element, decltype(__omp_found<Name, Place, __omp_exactly<Element>>(0))>;

// Applies the default mappers of an object's bases and members, at any depth: the first of the `Visible`
// ones that is for a part's type, or else that which argument-dependent look-up finds.
template <int Name, int Place, class... Visible> struct __omp_member_mapper {
  void *request, *flags;
  template <class Mapper, class T> bool applies(T *object) {
    return __is_same(typename Mapper::type, T) && (Mapper::map(request, object, flags), true);
  }
  template <class T> void held(T *object) {
    if (!(applies<Visible>(object) || ... || applies<__omp_found_mapper<Name, Place, T>>(object))) __omp_visit_parts(*this, object);
  }
  template <class T, class IsReference> void leading(T **, IsReference) {}
};

// The firstprivate objects of a target region that are more than their bytes. They form a list, which
// is released when the region has run, perhaps after its creator has returned.

enum { __omp_default_memory = 1 };

struct __omp_owned {
  __omp_owned *next;
  void (*destroy)(__omp_owned *);
  void *elements;
  unsigned long count;
};

template <class E> constexpr bool __omp_is_owned() {
  return __omp_holds_closure<E>() || !__is_trivially_copyable(E) || !__is_constructible(E, E &);
}

template <class E> inline void __omp_destroy_owned(__omp_owned *owned) {
  __omp_destroyer<E> destroyer = {(E *)owned->elements, owned->count};
}

template <class E> inline void *__omp_own(__omp_owned *&, E *original, unsigned long, __omp_is<false>) {
  return (void *)original;
}

template <class E> inline void *__omp_own(__omp_owned *&list, E *original, unsigned long count, __omp_is<true>) {
  const unsigned long alignment = alignof(E) > sizeof(__omp_owned) ? alignof(E) : sizeof(__omp_owned);
  char *memory = (char *)__warpline_allocate(alignment, alignment + count * sizeof(E), __omp_default_memory);
  __omp_copy_construct(memory + alignment, original, count);
  list = ::new (__omp_place(), memory) __omp_owned{list, __omp_destroy_owned<E>, memory + alignment, count};
  return list->elements;
}

static inline void __omp_release_owned(__omp_owned *list) {
  for (__omp_owned *next; list; list = next) {
    next = list->next;
    list->destroy(list);
    __warpline_free(list, __omp_default_memory);
  }
}
