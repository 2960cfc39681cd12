// The selectors that cannot be evaluated.
int other(const char *, ...);
#pragma omp declare variant(other) match(user = {condition(text != 0)}) // error: for a variadic function
int print(const char *text, ...);

template <int Weight> void work() {
#pragma omp metadirective when(user = {condition(score(Weight) : 1)} : barrier) // error: must be a known constant
}
