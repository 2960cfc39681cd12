// A variable is shared or private in the same way, whether or not its assignments can be seen.
// files: elsewhere/assign.cpp
#include "check.h"

template <class T> static T next(T *counter) {
  T drawn;
#pragma omp atomic capture
  drawn = (*counter)++;
  return drawn;
}

static int next_in_turn(int &counter) {
  int drawn;
#pragma omp critical
  drawn = counter++;
  return drawn;
}

template <class T> static void one_copy_for_all_teams() {
  enum { COUNT = 300 };
  T count = 0;
  int turn = 0, slots[3][COUNT] = {}, *cursor = slots[2];
#pragma omp target teams distribute parallel for num_teams(4) map(slots)
  for (int i = 0; i < COUNT; i++) {
    slots[0][next(&count)] = 1;
    *next(&cursor) = 1;
  }
#pragma omp target teams distribute num_teams(4) map(slots)
  for (int i = 0; i < COUNT; i++) slots[1][next_in_turn(turn)] = 1;
  for (auto &row : slots)
    for (int slot : row) CHECK_EQUAL(slot, 1);
  CHECK(count == 0 && turn == 0 && cursor == slots[2]);
}

static int digits(int &number) {
  int count = 0;
#pragma omp target map(count)
  for (; number; number /= 10) count++;
  return count;
}

static void store(int *place, int value) { *place = value; }
static void set(int &place, int value) { store(&place, value); }

static void conditional() {
  int even = -1, odd = -1, helped = -1, captured = -1, never = -1;
#pragma omp target parallel for lastprivate(conditional : even, odd, helped, captured, never) schedule(static, 1) num_threads(2)
  for (int i = 0; i < 8; i++) {
    if (i < 3) (i % 2 ? odd : even) = i;
    // The last assignment gives its thread's copy the value that it has already.
    if (i < 3) set(helped, i % 2 ? 7 : 5);
    if (i == 5) [&] { captured = i; }();
    if (i > 8) set(never, i);
  }
  CHECK(even == 2 && odd == 1 && helped == 5 && captured == 5 && never == -1);
}

void assign_elsewhere(int *place, int value);
static void assign_deep(int *place, int value, int depth) {
  if (depth) assign_deep(place, value, depth - 1);
  else *place = value;
}

// However the iterations are divided, a thread's second assignment of a value hides another's between.
static void conditional_out_of_sight() {
  int far = -1, deep = -1, same = 4, never = -1;
#pragma omp target parallel for lastprivate(conditional : far, deep, same, never) schedule(dynamic) num_threads(2)
  for (int i = 0; i < 9; i++) {
    assign_elsewhere(&far, i % 2 ? 7 : 5);
    assign_deep(&deep, i % 2 ? 7 : 5, 12);
    if (i < 2) assign_elsewhere(&same, i ? 4 : 3);
    if (i > 9) assign_elsewhere(&never, i);
  }
  CHECK(far == 5 && deep == 5 && same == 4 && never == -1);
#pragma omp parallel for lastprivate(conditional : far) num_threads(2)
  for (int i = 0; i < 8; i++)
    if (i == 0 || i == 7) assign_elsewhere(&far, i ? 0 : 9);
  CHECK_EQUAL(far, 0);
}

static void conditional_atomics() {
  int written = -1, captured = -1, unmatched = -1, counter = 6;
#pragma omp parallel for lastprivate(conditional : written, captured, unmatched) num_threads(2)
  for (int i = 0; i < 8; i++) {
    if (i == 2) written = captured = unmatched = 2;
    if (i != 6) continue;
#pragma omp atomic write
    written = 6;
#pragma omp atomic capture
    captured = counter++;
#pragma omp atomic compare capture
    if (counter == 7) { counter = 0; } else { unmatched = counter; }
  }
  CHECK(written == 6 && captured == 6 && unmatched == 2);
}

class Padded {
  int number;
  char letter;

public:
  void set(int value) { number = letter = value; }
  int get() const { return number + letter; }
};
struct InPadding : Padded { char own; };

static void last_of_base(Padded &base) {
#pragma omp parallel for lastprivate(base) num_threads(2)
  for (int i = 0; i < 4; i++) base.set(i);
}

struct Sum { long value; };
#pragma omp declare reduction(add : Sum : omp_out.value += omp_in.value) initializer(omp_priv = omp_orig)

static void add_in_task(Sum &sum, int depth) {
#pragma omp task in_reduction(add : sum)
  {
    sum.value++;
    if (depth) add_in_task(sum, depth - 1);
  }
}

static void original_in_another_function() {
  Sum group{};
#pragma omp taskgroup task_reduction(add : group)
  for (int i = 0; i < 10; i++) add_in_task(group, 2);
  CHECK_EQUAL(group.value, 30);
}

static void original_is_unchanged() {
  Sum threads{}, teams{}, tasks{}, group{};
#pragma omp parallel for reduction(add : threads) num_threads(4)
  for (int i = 0; i < 30; i++) threads.value++;
#pragma omp target teams distribute parallel for reduction(add : teams) num_teams(3)
  for (int i = 0; i < 30; i++) teams.value++;
#pragma omp taskloop reduction(add : tasks) num_tasks(5)
  for (int i = 0; i < 30; i++) tasks.value++;
#pragma omp taskgroup task_reduction(add : group)
  for (int i = 0; i < 30; i++) {
#pragma omp task in_reduction(add : group)
    group.value++;
  }
  CHECK(threads.value == 30 && teams.value == 30 && tasks.value == 30 && group.value == 30);
}

// A GPU's teams can pass on neither of these as bytes, and the second cannot be copied at all.
struct Wide {
  long value = 0, rest[100] = {};
  Wide() = default;
  explicit Wide(const Wide *from) : value(from->value) {}
  long &get() { return value; }
};
struct Pinned {
  long value = 0, *own = nullptr;
  Pinned() = default;
  Pinned(const Pinned &) = delete;
  explicit Pinned(const Pinned *from) : value(from->value), own(&value) {}
  long &get() { return own ? *own : value; }
};
#pragma omp declare reduction(add : Wide, Pinned : omp_out.get() += omp_in.get()) initializer(omp_priv(&omp_orig))

template <class T> static void original_of_any_type() {
  T teams, serial, tasks, threads;
#pragma omp target teams distribute parallel for reduction(add : teams) num_teams(3) thread_limit(4)
  for (int i = 0; i < 30; i++) teams.get()++;
#pragma omp target teams distribute reduction(add : serial) num_teams(3)
  for (int i = 0; i < 30; i++) serial.get()++;
#pragma omp target
#pragma omp taskloop reduction(add : tasks) num_tasks(5)
  for (int i = 0; i < 30; i++) tasks.get()++;
#pragma omp target parallel reduction(task, add : threads) num_threads(2)
#pragma omp for
  for (int i = 0; i < 30; i++) {
#pragma omp task in_reduction(add : threads)
    threads.get()++;
  }
  CHECK(teams.value == 30 && serial.value == 30 && tasks.value == 30 && threads.value == 30);
}

int main() {
  one_copy_for_all_teams<int>();
  int number = 1234;
  CHECK_EQUAL(digits(number), 4);
  CHECK_EQUAL(number, 1234);
  conditional();
  conditional_out_of_sight();
  conditional_atomics();
  original_is_unchanged();
  original_of_any_type<Wide>();
  original_of_any_type<Pinned>();
  original_in_another_function();
  InPadding derived;
  derived.own = 77;
  last_of_base(derived);
  CHECK(derived.get() == 6 && derived.own == 77);
}
