// The data is mapped by way of another pointer, so the member still holds the host's address.
struct holder {
  int *data;
};
int main(void) {
  int storage[4] = {0};
  struct holder h = {storage};
#ifdef FIXED
#pragma omp target map(to : h) map(h.data[0 : 4])
#else
#pragma omp target map(to : h) map(storage)
#endif
  h.data[2] = 5; // error: host-pointer h
  return storage[2] != 5;
}
