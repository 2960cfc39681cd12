int counter = 5;
#pragma omp declare target enter(counter)

int bump() { return ++counter; }

int calls() {
  static int count;
  return ++count;
}

struct Base {
  virtual int step() { return 0; }
};

int apply(int (*function)()) { return function(); }
int step_of(Base *object) { return object->step(); }
