// A region on the host that follows an address of the device inside an object ends the program at its line.
// devices: sim
// not-cpu: the host can reach its memory
// levels: -O2
// status: 1
#pragma omp requires reverse_offload

struct Shape {
  virtual int sides() { return 4; }
};

int main() {
#pragma omp target
  {
    Shape made;
#pragma omp target device(ancestor : 1) map(made) // stderr: an address of the device
    {
      Shape *volatile shape = &made;
      shape->sides();
    }
  }
}
