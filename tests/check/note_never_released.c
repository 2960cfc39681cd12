// A mapping is left at the end.
int main(void) {
  static int table[100];
#pragma omp target enter data map(to : table) // note: never-released table
#ifdef FIXED
#pragma omp target exit data map(release : table)
#endif
}
