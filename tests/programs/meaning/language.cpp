// C++ means inside a construct what it means without the directive, and all its forms are taken.
// flags: -std=c++23
// levels: -O1
#include <source_location>

#include "check.h"

struct Text {
  int size = 40;
  Text() = default;
  Text(const Text &) = default;
  Text(Text &&other) : size(other.size) { other.size = 0; }
};

int global;

static void declared_types() {
  int total = 0;
  auto twice = [&](auto &&text) {
#pragma omp parallel for firstprivate(text) reduction(+ : total) num_threads(1)
    for (int i = 0; i < 2; i++) total += Text(static_cast<decltype(text) &&>(text)).size;
  };
  Text text;
  twice(text);
  CHECK_EQUAL(total, 80);

  int &reference = total;
#pragma omp task firstprivate(text, reference) shared(total)
  {
    static_assert(__is_same(decltype(text), Text) && __is_same(decltype(reference), int &));
    decltype(auto) copy = text;
    decltype(auto) alias = reference;
    copy.size = alias = 1;
    total = text.size + reference;
  }
#pragma omp taskwait
  CHECK_EQUAL(total, 41);
#pragma omp target map(global)
  {
    decltype(auto) copy = global;
    copy = 5;
    global += [&]() -> decltype(auto) { return global; }() + 1;
  }
  CHECK_EQUAL(global, 1);
}

struct Shape {
  int rows;
  constexpr int cells() const { return rows * rows; }
};

template <class T> int constants() {
  constexpr Shape shape{3};
  const int width = sizeof(T);
  const bool is_narrow = sizeof(T) < 4;
  int cells = 0;
#pragma omp target map(cells) firstprivate(width)
#pragma omp task shared(cells)
  {
    static_assert(shape.cells() == 9 && width == 2 && is_narrow);
    cells = shape.cells() * width;
  }
  return cells;
}

static const char *caller(int, int = 2, std::source_location where = std::source_location::current()) {
  return where.function_name();
}

struct Message {
  const char *function;
  Message(const char * = "", std::source_location where = std::source_location::current())
      : function(where.function_name()) {}
};

struct Numbered {
  const char *function;
  Numbered(int = 0, const char *function = __builtin_FUNCTION()) : function(function) {}
};

class Log {
  static constexpr int level = 2;

public:
  static const char *at(int skip = level, Numbered made = {}) { return made.function + skip; }
  static const char *of(Message message = Message("")) { return message.function; }
};

static void locations() {
  const auto outer = std::source_location::current();
#pragma omp parallel num_threads(1)
  {
    const auto inner = std::source_location::current();
    CHECK(inner.line() == outer.line() + 3 && inner.column() == outer.column() + 2);
    CHECK(!strcmp(inner.function_name(), outer.function_name()));
    Message declared, converted = "text";
    CHECK(!strcmp(declared.function, outer.function_name()));
    CHECK(!strcmp(converted.function, outer.function_name()));
    Numbered numbered = 3;
    CHECK(!strcmp(numbered.function, "locations") && !strcmp(Log::at(), "cations"));
    CHECK(!strcmp(Log::of(), outer.function_name()));
    CHECK(!strcmp(caller(1), outer.function_name()));
    CHECK(!strcmp(__builtin_FUNCTION(), "locations") && !strcmp(__func__, "locations"));
    CHECK(!strcmp([] { return __func__; }(), "operator()"));
  }
}

template <int A, int B> constexpr int sum = A + B;

static void loops() {
  int n = 2, j = 100, count = 0, bits = 1;
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : count)
  for (int i = 0; i < 3; i++) {
    count += n + j;
    enum { n = 5 };
    using Index = short;
    for (Index j = 0; j < n; j++) count += 1000 * j;
  }
  CHECK_EQUAL(count, 15 * 102 + 30000);
  count = 0;
#pragma omp parallel for collapse(2) reduction(+ : count) reduction(bitor : bits)
  for (int i{0}; i not_eq sum<1, 2>; i = 1 + i) <%
#pragma omp metadirective when(user = {condition(sizeof(int) == 3)} : simd)
    for (auto k = sum<2, 2>; (n bitand 3) - 2 < k; k = k - n + 1) count++, bits or_eq 1 << i;
  %>
#pragma omp atomic
  bits xor_eq sum<8, 8>;
  CHECK(count == 12 && bits == 23);
}

struct Largest {
#pragma omp declare reduction(apply : int : omp_out = omp_in > omp_out ? omp_in : omp_out) initializer(omp_priv = -1000)
};
struct AlsoLargest : Largest {};

template <class Operation> int reduce() {
  int value = -1000;
#pragma omp parallel for reduction(Operation::apply : value)
  for (int i = 0; i < 4; i++) value = value > -1 - i ? value : -1 - i;
  return value;
}

struct Row {
  int cells[4];
  void fill(this Row &self) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 4; i++) self.cells[i] = i;
  }
};

namespace tuned {
const int usual = 5;
int fast(int a, int b = 9, Text = {}) { return 100 + a + b; }
int base(int a, int b = usual, Text = {});
#pragma omp declare variant(fast) match(construct = {parallel})
int base(int a, int b, Text) { return a + b; }
}

using Place = std::source_location;
struct Placed {
  const char *name;
  Placed(Place place = Place::current()) : name(place.function_name()) {}
};
struct Record {
  int given, left_out;
  Place place = Place::current();
};
static const char *inner_name(Place place = Place::current()) { return place.function_name(); }
static const char *outer_name(const char *name = inner_name()) { return name; }
#pragma omp declare variant(inner_name) match(construct = {parallel})
static const char *with_variant(Place = Place::current()) { return ""; }

static void unwritten_locations() {
  const char *own = inner_name();
#pragma omp parallel num_threads(1)
  {
    Placed *made = new Placed;
    Record record{3, };
    CHECK(!strcmp(made->name, own) && !strcmp(outer_name(), own) && !strcmp(with_variant(), own));
    CHECK(!strcmp(record.place.function_name(), own) && record.given == 3 && record.left_out == 0);
    delete made;
  }
}

static int cell;
template <int, int> static int ignored() { return 0; }
static bool on_device(int, int *kept, int *moved) { return kept == &cell && (kept != moved) == wants_device(); }
#pragma omp declare variant(on_device) match(construct = {dispatch}) adjust_args(need_device_ptr : moved)
static bool dispatched(int, int *kept, int *moved) { return false; }

static void commas_in_arguments() {
  int *same = &cell;
  bool is_right;
#pragma omp target data map(alloc : cell)
#pragma omp dispatch
  is_right = dispatched(ignored<1, 2>(), same, &cell);
  CHECK(is_right);
}

struct Five {
  operator int() const { return 5; }
};

template <class T> static int steps(T first, T end) {
  int count = 0;
  const int one = 1;
#pragma omp declare reduction(add : int : omp_out += omp_in) initializer(omp_priv(0))
#pragma omp target parallel for reduction(add : count) collapse(one)
  for (T i = first; i != end; i++) count++;
  return count;
}
#pragma omp declare reduction(add : Text : omp_out.size += omp_in.size)

static void unusual_heads() {
  CHECK(steps<unsigned char>(250, 4) == 10 && steps(-2u, 2u) == 4 && steps(-3, 2) == 5);
  int cells[4] = {}, count = 0;
  const void *end = cells + 4;
#pragma omp parallel for
  for (int *cell = cells; cell < end; cell++) {
#pragma omp atomic write
    *cell = {7};
  }
#pragma omp parallel for collapse(2) reduction(+ : count)
  for (int i = 0; i < Five(); i++) {
    int two = [] {
      int k = 0;
      for (;; k++)
        if (k == 2) break;
      return k;
    }();
    for (int j = 0; j < 3; j++) count += two;
  }
  CHECK(cells[3] == 7 && count == 30);
}

int main() {
  unwritten_locations();
  unusual_heads();
  commas_in_arguments();
  declared_types();
  CHECK_EQUAL(constants<short>(), 18);
  locations();
  loops();
  CHECK(reduce<Largest>() == -1 && reduce<AlsoLargest>() == -1);
  Row row;
  row.fill();
  CHECK_EQUAL(row.cells[3], 3);
  int step = 3, usual = 0;
  auto captured = [=] {
    int total = 0;
#pragma omp parallel for firstprivate(step) reduction(+ : total)
    for (int i = 0; i < 2; i++) total += step;
    return total;
  };
  CHECK_EQUAL(captured(), 6);
#pragma omp parallel num_threads(1)
  usual = tuned::base(1);
  CHECK_EQUAL(usual, 106);
}
