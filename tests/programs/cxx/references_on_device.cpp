// A `declare target` reference is bound on the device too, and `std::shared_ptr` counts there.
#include "check.h"
#include <memory>

int store[3] = {1, 2, 3};
int &pick(int index) { return store[index]; }
int &listed = pick(1);
#pragma omp declare target enter(store, listed)
#pragma omp begin declare target
int &fixed = store[0], &enclosed = pick(2);
#pragma omp end declare target

static int digits() { return 100 * fixed + 10 * listed + enclosed; }

int main() {
  int result, owners;
#pragma omp target map(from : result, owners)
  {
    store[0]++, store[1]++, enclosed++;
    result = digits();
    std::shared_ptr<int> first(new int(4)), second = first;
    owners = second.use_count();
  }
  CHECK(result == 234 && owners == 2);
}
