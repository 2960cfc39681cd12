// A `declare target` variable is always present, so `map(from:)` copies nothing.
#pragma omp declare target
int hits;
#pragma omp end declare target
int main(void) {
#pragma omp target map(from : hits)
  hits = 12;
#ifdef FIXED
#pragma omp target update from(hits)
#endif
  return hits != 12; // error: stale-on-host hits
}
