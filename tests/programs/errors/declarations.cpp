// A declarative directive lists only what it can apply to.
int global;

#pragma omp declare simd uniform(global) // error: takes a parameter of the function
int not_a_parameter(int x);
#pragma omp declare simd aligned(x) // error: takes a pointer or an array
int not_a_pointer(int x);
#pragma omp declare simd linear(x) // error: takes an integer or a pointer
float not_an_integer(float x) { return x; }
#pragma omp declare simd linear(x : step) // error: must be a constant or `uniform`
int varying_step(int x, int step);
#pragma omp declare simd simdlen(x) // error: must be a constant
int varying_length(int x);
#pragma omp declare simd // error: must be followed by a function
int no_function;

int &alias = global;
#pragma omp threadprivate(alias) // error: is a reference
int early, *address = &early;
#pragma omp threadprivate(early) // error: is used before this directive

int both;
#pragma omp declare target enter(both) // error: cannot be in both
#pragma omp declare target link(both)

#pragma omp declare variant(missing) match(device = {kind(gpu)}) // error: no function named `missing`
void base();

void locals() {
  int outer, twice;
  {
#pragma omp allocate(outer) // error: is not declared in this block
  }
#pragma omp allocate(twice, twice) // error: is allocated twice
}
