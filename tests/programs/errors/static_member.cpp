struct Counter {
  static int count;
};

void reset(Counter *counters) {
#pragma omp target map(counters[1].count) // error: is a static member
  counters[1].count = 0;
}
