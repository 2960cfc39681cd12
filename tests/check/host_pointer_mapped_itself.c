// The clause names the pointer, and not a section of what it points at.
int main(void) {
  int storage[4] = {0}, *p = storage;
#ifdef FIXED
#pragma omp target map(tofrom : p[0 : 4])
#else
#pragma omp target map(tofrom : p)
#endif
  p[1] = 7; // error: host-pointer p
  return storage[1] != 7;
}
