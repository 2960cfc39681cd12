// A deferred target region owns its firstprivate objects and lambdas, though its creator has returned.
#include "check.h"

static int gate, alive;

struct Handle {
  int value;
  explicit Handle(int value) : value(value) { alive++; }
  Handle(const Handle &other) : Handle(other.value) {}
  ~Handle() { value = -1, alive--; }
};

template <class Body> __attribute__((noinline)) static void launch(int count, Body body) {
#pragma omp target teams distribute parallel for nowait depend(inout : gate) firstprivate(body)
  for (int i = 0; i < count; i++) body(i);
}

__attribute__((noinline)) static void read_later(int &result) {
  Handle handle(5);
#pragma omp target nowait depend(inout : gate) firstprivate(handle) map(from : result)
  result = handle.value++;
}

__attribute__((noinline)) static void overwrite_the_stack() {
  volatile char bytes[4096];
  for (volatile char &byte : bytes) byte = 1;
}

int main() {
  int cells[4] = {}, *pointer = cells, result = 0;
  omp_event_handle_t event;
#pragma omp target data map(cells)
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task detach(event) depend(out : gate)
    gate = 1;
    for (int digit = 1; digit <= 3; digit++) {
      auto append = [=](int i) { pointer[i] = 10 * pointer[i] + digit; };
      launch(4, [=](int i) { append(3 - i); });
    }
    read_later(result);
    overwrite_the_stack();
    CHECK_EQUAL(alive, 1);
    omp_fulfill_event(event);
  }
  CHECK(cells[0] == 123 && cells[3] == 123 && result == 5 && alive == 0);
}
