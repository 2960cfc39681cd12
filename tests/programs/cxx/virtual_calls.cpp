// Virtual calls and pointers to members, where neighbouring lanes hold objects of different classes,
// and on a team's object whose method opens a parallel region.
// seeds: 3
#include "check.h"

struct Base {
  int value = 5;
  virtual int apply(int x) const { return x + value; }
  virtual int other(int x) const { return -x; }
};
struct Left : virtual Base { int apply(int x) const override { return x * value; } };
struct Right : virtual Base { int other(int x) const override { return x - value; } };
struct Both : Left, Right {};
struct Forking : Base {
  int apply(int threads) const override {
    int sum = 0;
#pragma omp parallel num_threads(threads) reduction(+ : sum)
    sum += other(value);
    return sum;
  }
};

static int evaluate(int i) {
  Base base;
  Left left;
  Both both;
  const Base *objects[] = {&base, &left, &both};
  int (Base::*method)(int) const = i % 2 ? &Base::apply : &Base::other;
  return (objects[i % 3]->*method)(i);
}

int main() {
  FOR_EACH_TEAM_SIZE(size) {
    int results[100], forked = 0;
#pragma omp target thread_limit(size) map(forked)
    {
#pragma omp parallel for num_threads(size)
      for (int i = 0; i < 100; i++) results[i] = evaluate(i);
      Forking forking;
      const Base *volatile object = &forking;
      forked = object->apply(size);
    }
    for (int i = 0; i < 100; i++) CHECK_EQUAL(results[i], evaluate(i));
    CHECK_EQUAL(forked, -5 * size);
  }
}
