// Private copies are constructed, aligned, placed and destroyed as their originals would be.
// devices: host
// flags: -std=c++17
// env: OMP_CANCELLATION=true
#include "check.h"

static int alive, copies;

struct Tracked {
  int value;
  const Tracked *self = this;
  explicit Tracked(int value = 0) : value(value) { __atomic_add_fetch(&alive, 1, __ATOMIC_RELAXED); }
  Tracked(const Tracked &other) : Tracked(other.value) { __atomic_add_fetch(&copies, 1, __ATOMIC_RELAXED); }
  Tracked &operator=(const Tracked &) = delete;
  ~Tracked() { __atomic_sub_fetch(&alive, self == this, __ATOMIC_RELAXED); }
};

struct alignas(64) Wide {
  char first;
};

static bool is_aligned(const void *volatile address, unsigned long to) { return (unsigned long)address % to == 0; }

static void arrays_and_alignment() {
  Tracked pair[2] = {Tracked(1), Tracked(2)};
  alignas(128) char buffer[3];
  Wide wide = {7};
  copies = 0;
#pragma omp parallel num_threads(2) firstprivate(pair) private(buffer)
  {
    CHECK(pair[1].value == 2 && pair[1].self == &pair[1] && is_aligned(buffer, 128));
    for (char i = 0; i < 8; i++) {
#pragma omp task firstprivate(i, wide, buffer)
      CHECK(is_aligned(&wide, 64) && is_aligned(buffer, 128) && wide.first == 7 && i < 8);
    }
  }
  CHECK_EQUAL(copies, 4);
}

static void discarded_tasks() {
  Tracked object;
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp taskgroup
  for (int i = 0; i < 50; i++) {
#pragma omp task firstprivate(object)
    {
#pragma omp cancel taskgroup
    }
  }
  CHECK_EQUAL(alive, 1);
}

template <class T> static T in_a_template(omp_allocator_handle_t allocator) {
  T first(4), second(5);
#pragma omp allocate(first, second) allocator(allocator)
  CHECK(is_aligned(&first, 512) && first.self == &first && second.self == &second && second.value == 5);
  return first;
}

static void allocators() {
  omp_alloctrait_t trait = {omp_atk_alignment, 512};
  omp_allocator_handle_t allocator = omp_init_allocator(omp_default_mem_space, 1, &trait);
  Tracked object(3);
  int sum = 0, parts[4] = {}, number = 6;
#pragma omp parallel num_threads(2) firstprivate(object) reduction(+ : sum, parts[1 : 2]) allocate(allocator : object, sum, parts)
  {
    CHECK(is_aligned(&object, 512) && object.self == &object && is_aligned(&sum, 512) && is_aligned(&parts[1], 512));
    sum += object.value, parts[2]++;
#pragma omp task firstprivate(number, object) allocate(allocator : number, object)
    CHECK(is_aligned(&number, 512) && is_aligned(&object, 512) && number + object.self->value == 9);
  }
  CHECK(sum == 6 && parts[2] == 2);
#pragma omp target firstprivate(number) allocate(align(256) : number)
  CHECK(is_aligned(&number, 256) && number == 6);
  CHECK_EQUAL(in_a_template<Tracked>(allocator).value, 4);
  omp_set_default_allocator(allocator);
#pragma omp parallel num_threads(2) firstprivate(number, object) allocate(number, object)
  CHECK(is_aligned(&number, 512) && is_aligned(&object, 512) && number + object.self->value == 9);
  omp_set_default_allocator(omp_default_mem_alloc);
  omp_destroy_allocator(allocator);
}

template <class... Values> static void add_later(int &total, int &gate, Values &&...values) {
#pragma omp task shared(total) depend(in : gate)
  total = (0 + ... + values.self->value);
}

static void packs() {
  int total = 0, gate;
  omp_event_handle_t event;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task detach(event) depend(out : gate)
    gate = 1;
    add_later(total, gate, Tracked(20), Tracked(3));
    CHECK_EQUAL(alive, 2);
    omp_fulfill_event(event);
  }
  CHECK_EQUAL(total, 23);
}

// Vector lanes must not share the one copy of a structure.
__attribute__((noinline)) static void pick_multiples(int count, int *out, const int *which) {
  struct {
    int multiples[4];
  } table;
#pragma omp simd private(table)
  for (int i = 0; i < count; i++) {
    table = {{i, 2 * i, 3 * i, 4 * i}};
    out[i] = table.multiples[which[i] & 3];
  }
}

int main() {
  arrays_and_alignment();
  discarded_tasks();
  allocators();
  packs();
  CHECK_EQUAL(alive, 0);
  int out[64], which[64];
  for (int i = 0; i < 64; i++) which[i] = i;
  pick_multiples(64, out, which);
  for (int i = 0; i < 64; i++) CHECK_EQUAL(out[i], i * (i % 4 + 1));
}
