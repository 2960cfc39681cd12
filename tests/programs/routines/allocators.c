// Every predefined allocator and memory space works on the host, with any release of libomp.
// devices: host
// levels: -O2
// flags: -std=gnu89
#include "check.h"

int main(void) {
  omp_memspace_handle_t spaces[] = {omp_default_mem_space, omp_large_cap_mem_space,
                                    omp_const_mem_space, omp_high_bw_mem_space, omp_low_lat_mem_space};
  omp_alloctrait_t traits[] = {{omp_atk_alignment, 512}, {omp_atk_pool_size, 4096},
                               {omp_atk_fallback, omp_atv_null_fb}, {omp_atk_pin_device, 0}};
  char format[64];
  int i, *memory;
  for (i = omp_null_allocator; i <= omp_thread_mem_alloc; i++) {
    memory = omp_calloc(3, sizeof *memory, (omp_allocator_handle_t)i);
    CHECK(memory && memory[2] == 0 && (uintptr_t)memory % 16 == 0);
    memory[2] = 7;
    memory = omp_realloc(memory, 1000, omp_high_bw_mem_alloc, (omp_allocator_handle_t)i);
    CHECK_EQUAL(memory[2], 7);
    omp_free(memory, omp_null_allocator);
  }
  for (i = 0; i < 5; i++) {
    omp_allocator_handle_t allocator = omp_init_allocator(spaces[i], 4, traits);
    omp_set_default_allocator(allocator);
    memory = omp_alloc(100, omp_null_allocator);
    CHECK(memory && (uintptr_t)memory % 512 == 0 && !omp_alloc(8192, allocator));
    omp_free(memory, allocator);
    omp_set_default_allocator(omp_default_mem_alloc);
    omp_destroy_allocator(allocator);
  }
  CHECK(!omp_calloc((size_t)-1, 2, omp_default_mem_alloc));

  omp_set_affinity_format("thread %n");
  CHECK(omp_capture_affinity(format, sizeof format, NULL) == 8 && !strcmp(format, "thread 0"));
}
