// Under unified memory, pointers to functions and to virtual tables mean the same on both sides.
// devices: sim
// not-cpu: it can run the function that a GPU cannot
// status: 1
// output: all agree
#include "check.h"
#include <cmath>
#include <functional>
#include <typeinfo>
#pragma omp requires unified_shared_memory

struct Shape {
  virtual ~Shape() {}
  virtual int sides() { return 0; }
};
struct Named { virtual char letter() = 0; };
namespace {
struct Square : Shape, Named {
  char own = 's';
  int sides() override { return 4; }
  char letter() override { return own; }
};
}
struct Logged : Shape {
  int sides() override { return remove("no such file"); } // stderr: `remove` is not defined for the device
};

static double twice(double x) { return 2 * x; }
static double half(double x) { return x / 2; }
static double (*const table[])(double) = {twice, half};

int main(int count, char **) {
  Square square;
  Shape *shapes[] = {&square, new Shape, new Logged};
  Named *named = &square;
  double (*root)(double) = sqrt, (*mine)(double) = twice, (*made[2])(double);
  int (Shape::*method)() = &Shape::sides;
  std::function<int(int)> add = [count](int x) { return x + count; };
  alignas(Square) char room[sizeof(Square)];
  Shape *built;
  double sum = 0;
  bool agree = false;
#pragma omp target map(sum, agree, built)
  {
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 2; i++) sum += shapes[i]->sides() + (shapes[i]->*method)();
    sum += root(100) + mine(50) + add(999);
    agree = named->letter() == 's' && mine == twice && typeid(*shapes[0]) == typeid(Square);
    made[0] = twice, made[1] = table[count];
    built = new (room) Square;
  }
  CHECK(sum == 1118 && agree);
  CHECK(made[0](3) == 6 && made[1](3) == 1.5 && built->sides() == 4);
  puts("all agree");
#pragma omp target map(sum)
  sum = shapes[count + 1]->sides();
}
