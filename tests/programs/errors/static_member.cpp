struct Counter {
  static int count;
};

void reset(Counter counter) {
#pragma omp target map(counter.count) // error: is a static member
  counter.count = 0;
}
