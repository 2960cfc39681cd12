// A variable is refused where another clause, or its own role, rules it out.
#include <omp.h>

int own;
#pragma omp threadprivate(own)

void parsed(int *p, int x) {
#pragma omp target map(p) is_device_ptr(p) // error: cannot be in both
  ;
#pragma omp target firstprivate(x) has_device_addr(x) // error: cannot be in both
  ;
#pragma omp target data use_device_addr(p) use_device_ptr(p) // error: cannot be in both
  ;
#pragma omp target update to(x) from(x) // error: cannot be in both
#pragma omp target update to(p[0 : 4 : 0]) // error: needs a positive stride
#pragma omp task depend(in : p[0 : 0]) // error: has no elements
  ;
#pragma omp simd aligned(p, p) // error: is listed twice
  for (int i = 0; i < 4; i++);
}

void planned(int i, int x, omp_event_handle_t event) {
  int a[4];
#pragma omp target private(a) map(a[0 : 2]) // error: is in `private` already
  ;
#pragma omp parallel reduction(+ : a[0 : 2]) reduction(* : a[2 : 2]) // error: is in `reduction` already
  ;
#pragma omp target map(a[-1 : 2]) // error: starts before its array
  ;
#pragma omp target has_device_addr(own) // error: is threadprivate
  ;
#pragma omp task detach(event) private(event) // error: is the event of `detach`
  ;
#pragma omp simd linear(ref(x)) // error: takes a reference
  for (i = 0; i < 4; i++);
#pragma omp parallel for firstprivate(i) // error: is a loop's counter
  for (i = 0; i < 4; i++);
#pragma omp parallel loop lastprivate(x) // error: takes only its counters
  for (i = 0; i < 4; i++);
#pragma omp parallel private(x)
#pragma omp for lastprivate(x) // error: is private in its `parallel`
  for (i = 0; i < 4; i++);
}

void counters(int i, int j, int x) {
#pragma omp for linear(i) // error: is a loop's counter
  for (i = 0; i < 4; i++);
#pragma omp simd collapse(2) linear(j) // error: is a loop's counter
  for (i = 0; i < 4; i++)
    for (j = 0; j < 4; j++);
#pragma omp teams distribute simd linear(x) // error: takes only its counter
  for (i = 0; i < 4; i++);
#pragma omp for ordered(1) linear(x) // error: cannot have `linear` variables
  for (i = 0; i < 4; i++);
#pragma omp for
  for (own = 0; own < 4; own++); // error: cannot be a loop's counter
#pragma omp for collapse(2)
  for (i = 0; i < 4; i++)
    for (i = 0; i < 4; i++); // error: of an outer loop too
#pragma omp for
  for (i = 0; i < 4; i += 1.5); // error: step must be an integer
}

void without_an_original(int *p, int x) {
  struct { int a, b; } s;
#pragma omp parallel
  {
    int local = 0;
#pragma omp single firstprivate(local) // error: is private in its `parallel`
    ;
  }
#pragma omp target map(s.a) private(s) // error: is in `private` already
  ;
#pragma omp target map(p[ : 2]) is_device_ptr(p) // error: is in `is_device_ptr` already
  ;
#pragma omp task depend(in : p[:]) // error: needs a length
  ;
#pragma omp flush(counters) // error: `counters` is not a variable
#pragma omp flush(p[0]) // error: takes whole variables
}

void typed(int *p, int x) {
#pragma omp target enter data map(to : p[:]) // error: needs a length
#pragma omp target update from(p[1 :]) // error: needs a length
#pragma omp target uses_allocators(x) // error: must be an `omp_allocator_handle_t`
  ;
}

struct Rows {
  int own[4], *borrowed;
};

void starts(struct Rows rows) {
#pragma omp target map(rows.borrowed[-1 : 2])
  ;
#pragma omp target map(rows.own[-1 : 2]) // error: starts before its array
  ;
}
