// The C library is given a device address.
#include <omp.h>
#include <string.h>
int main(void) {
  char *text = omp_target_alloc(8, 0), copy[8];
#pragma omp target is_device_ptr(text)
  text[0] = 'a', text[1] = 0;
  omp_target_memcpy(copy, text, 2, 0, 0, omp_get_initial_device(), 0);
#ifdef FIXED
  return strlen(copy) != 1;
#else
  return strlen(text) != 1; // error: device-pointer text
#endif
}
