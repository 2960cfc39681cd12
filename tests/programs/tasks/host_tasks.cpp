// Recursive tasks, dependences, task loops and reductions, and tasks that outlive their creator.
// devices: host
#include "check.h"

static int fibonacci(int n) {
  if (n < 2) return n;
  int first, second;
#pragma omp task shared(first) final(n < 6)
  first = fibonacci(n - 1);
#pragma omp task shared(second)
  second = fibonacci(n - 2);
#pragma omp taskwait
  return first + second;
}

struct Owned {
  int *value;
  explicit Owned(int value) : value(new int(value)) {}
  Owned(const Owned &other) : Owned(*other.value) {}
  ~Owned() { *value = -1; delete value; }
};

__attribute__((noinline)) static void spawn(int *out, int value, int *gate) {
  Owned owned(value);
#pragma omp task depend(in : gate[0])
  *out = *owned.value;
}

int main() {
  int result = 0, chain = 0, outs[2] = {}, gate = 0, sum = 0, last = 0;
#pragma omp parallel num_threads(3)
#pragma omp single
  {
    result = fibonacci(12);
    omp_depend_t on_chain;
#pragma omp depobj(on_chain) depend(inout : chain)
    for (int i = 1; i <= 5; i++) {
#pragma omp task depend(depobj : on_chain)
      chain = 10 * chain + i;
    }
    omp_event_handle_t event;
#pragma omp task detach(event) depend(out : gate)
    gate = 1;
    spawn(&outs[0], 7, &gate);
    spawn(&outs[1], 8, &gate);
    omp_fulfill_event(event);
#pragma omp taskloop grainsize(7) reduction(+ : sum) lastprivate(last)
    for (int i = 0; i < 100; i++) sum += last = i;
#pragma omp taskgroup task_reduction(+ : sum)
    for (int i = 0; i < 4; i++) {
#pragma omp task in_reduction(+ : sum)
      sum += 10;
    }
  }
  CHECK(result == 144 && chain == 12345 && outs[0] == 7 && outs[1] == 8 && sum == 4990 && last == 99);
}
