/* What rewritten C and C++ both use. It follows the markers' declarations, and is not preprocessed. */

/* A program need not include omp.h, and may declare these names with other types. */
int __omp_get_default_device(void) __asm__("omp_get_default_device");
void __omp_set_default_device(int device) __asm__("omp_set_default_device");
void __omp_set_num_threads(int threads) __asm__("omp_set_num_threads");
int __omp_get_num_teams(void) __asm__("omp_get_num_teams");
int __omp_get_num_devices(void) __asm__("omp_get_num_devices");
__attribute__((const, nothrow)) int __omp_is_initial_device(void) __asm__("omp_is_initial_device");
void *__omp_get_mapped_ptr(const void *pointer, int device) __asm__("omp_get_mapped_ptr");
long __omp_get_interop_int(void *interop, int property, int *status) __asm__("omp_get_interop_int");

/* What the teams of a launch combine into, and how many of them have done so. */
struct __omp_tally {
  void *total;
  long count;
};

/* The memory of a variable with an allocator, and the cleanup that frees it. */
struct __omp_allocation {
  void *memory;
  unsigned long allocator;
};

static __inline__ void __omp_release(struct __omp_allocation *allocation) {
  if (allocation->memory) __warpline_free(allocation->memory, allocation->allocator);
}
