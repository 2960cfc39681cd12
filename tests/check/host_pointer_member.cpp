// A member function uses an array that the object owns.
struct Grid {
  int size = 10;
  float *cells = new float[10]();
  void fill() {
#ifdef FIXED
#pragma omp target teams distribute parallel for map(cells[0 : size])
#else
#pragma omp target teams distribute parallel for
#endif
    for (int i = 0; i < size; i++)
      cells[i] = i; // error: host-pointer cells
  }
};
int main() {
  Grid grid;
  grid.fill();
  return grid.cells[9] != 9;
}
