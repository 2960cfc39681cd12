// A member function updates a counter of its object.
struct Statistics {
  long count = 0;
  void add() {
#ifdef FIXED
#pragma omp atomic
#endif
    count++; // error: data-race statistics
  }
};

int main() {
  Statistics statistics;
#pragma omp target teams distribute parallel for map(tofrom : statistics)
  for (int i = 0; i < 500; i++)
    statistics.add();
  return statistics.count != 500;
}
