// Only an instance of the template knows which overload is called, and only one has a variant.
int fast(int);
#pragma omp declare variant(fast) match(device = {kind(gpu)})
int halve(int);
double halve(double);

template <class T> T quarter(T value) {
  return halve(value) / 2; // error: cannot tell which `halve` this calls
}

double use() { return quarter(3.0); }
