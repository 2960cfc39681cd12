// A selector may use template parameters, `this`, and whatever is in its function's scope.
#include "check.h"
#include <memory>

template <class T, int Width> int narrow(T, int step) { return 100 + step; }
#pragma omp declare variant(narrow<T, Width>) match(user = {condition(sizeof(T) * Width <= 8)})
template <class T, int Width = 2> int pack(T, int step = 5) { return step; }

template <class... Parts> constexpr int many(Parts &&...) { return -1; }
#pragma omp declare variant(many) match(user = {condition(sizeof...(parts) > 2)})
template <class... Parts> constexpr int number(Parts &&...parts) { return sizeof...(parts); }
constexpr int numbers[] = {number(1, 2), number(1, 2, 3)};

// The default arguments are the base function's.
int replaced(int first, int second = 7) { return first + second; }
#pragma omp declare variant(replaced) match(implementation = {vendor(warpline)})
int defaulted(int first, int second = 3) { return 0; }

namespace library {
bool is_tuned = true;
int &other(std::unique_ptr<int> value, int &, int &second) { return second = *value; }
#pragma omp declare variant(other) match(user = {condition(is_tuned && *value < 0)})
int &store(std::unique_ptr<int> value, int &first, int &) { return first = *value; }
} // namespace library

template <int Limit> class Buffer {
  int size;
  int large() const { return 1; }
  int over(int) { return 2; }

public:
  Buffer(int size) : size(size) {}
#pragma omp declare variant(large) match(user = {condition(size > Limit)})
  int kind() const { return 0; }
#pragma omp declare variant(over) match(user = {condition(this->size + more > Limit)})
  int grow(int more);
  int own_kind() { return kind(); }
};
template <int Limit> int Buffer<Limit>::grow(int extra) { return size += extra, 0; }

extern "C" int negative(int) { return -1; }
#pragma omp declare variant(negative) match(user = {condition(x < 0)})
extern "C" int sign(int x) { return x > 0; }

// Calls outside any function.
constexpr int on_gpu() { return 1; }
#pragma omp declare variant(on_gpu) match(device = {kind(gpu)})
constexpr int place() { return 0; }
constexpr int known_place = place();
int initial_sign = sign(-2);
struct Placed {
  int where = place();
};

// Look-up in a template may find another function of the name.
struct Unrelated {
  static constexpr auto sign = [](int) { return 6; };
};
template <class T, class U> int dependent(U value) { return T::sign(value); }

template <class T> int of_class(T value) { return value.field; }
#pragma omp declare variant(of_class) match(user = {condition(__is_class(T))})
template <class T> int describe(T) { return 0; }

int main() {
  CHECK(dependent<Unrelated>(-1) == 6 && describe(1) == 0);
  int where = -1;
#pragma omp target map(where)
  where = Placed().where;
  CHECK(where == wants_gpu() && known_place == 0 && initial_sign == -1);

  CHECK(pack(1) == 105 && pack(1.0) == 5 && (pack<char, 9>(1, 3)) == 3);
  CHECK(numbers[0] == 2 && numbers[1] == -1 && defaulted(1) == 4);
  CHECK(sign(-4) == -1 && sign(4) == 1);

  using library::store;
  int first = 0, second = 0, is_tuned = 0, size = 100;
  CHECK(&store(std::make_unique<int>(3), first, second) == &first);
  store(std::make_unique<int>(-3), first, second) += is_tuned;
  CHECK(first == 3 && second == -3);

  Buffer<4> buffers[2] = {2, size}, *next = buffers;
  CHECK_EQUAL((next++)->kind(), 0);
  CHECK(next == buffers + 1 && next->kind() == 1 && next->own_kind() == 1);
#pragma omp target map(first, second)
  first = buffers[0].grow(2), second = buffers[0].grow(1);
  CHECK(first == 0 && second == 2);
}
