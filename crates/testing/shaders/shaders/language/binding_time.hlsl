// A template sees what was declared before it. Only a dependent call finds later overloads, by its arguments' types.
//: bind Numbers = range:16
//: bind FailedLine = 9999
//: expect FailedLine = 0
#include "check.hlsli"

struct Base { int value; };
struct Derived : Base {};
static const int depth = 1;
int which(float) { return 1; }
int which(float2) { return 1; }
int which(Base) { return 1; }

namespace inner {
template <typename T> int outerName(T) { return depth; }
static const int depth = 2;
}

template <typename T> int dependent(T value) { return which(value); }
template <typename T> int throughLocal(T value) { T copy = value; return which(copy); }
template <typename T> int independent(T, int2 pair) {
  Derived derived = (Derived)0;
  return which(3) + which(pair) + which(derived);
}
template <typename T> T builtIn(T value) { return abs(value); }
template <typename T> struct Holder {
  T item;
  int2 pair;
  int both() { return 10 * which(item) + which(pair); }
};

int which(int) { return 2; }
int which(int2) { return 2; }
int which(Derived) { return 2; }
int abs(int) { return 99; }

namespace hiding {
int which(float2) { return 3; }
int near() { return which(int2(1, 2)); }
}
struct Own {
  int which(float2) { return 4; }
  int near() { return which(int2(1, 2)); }
};

void test() {
  Own own;
  CHECK(hiding::near() == 2 && own.near() == 4);
  Derived derived = (Derived)0;
  Holder<int2> holder = (Holder<int2>)0;
  CHECK(dependent(N(1)) == 1 && which(N(1)) == 2);
  CHECK(dependent(int2(N(1), 2)) == 2 && throughLocal(derived) == 2);
  CHECK(independent(N(1), int2(1, 2)) == 3);
  CHECK(inner::outerName(N(1)) == 1 && builtIn(-N(4)) == 4);
  CHECK(holder.both() == 22);
}
