// A structure goes back to the host with a pointer in it that still leads to the device.
#pragma omp requires reverse_offload
struct view { int *values; int length; };
static int seen;
static void show(struct view view) {
  seen = view.values[1]; // error: device-pointer cells
}
int main(void) {
  int cells[4] = {1, 2, 3, 4};
#ifdef FIXED
  int *on_host = cells;
  long address = (long)on_host;
#endif
#pragma omp target map(to: cells)
  {
#ifdef FIXED
    struct view view = {(int *)address, 4};
#else
    struct view view = {cells, 4};
#endif
#pragma omp target device(ancestor: 1) map(to: view)
    show(view);
  }
  return seen != 2;
}
