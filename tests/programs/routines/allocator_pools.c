// An allocator's pool and its fallback hold on every device.
#include "check.h"

int main(void) {
  int refused = 0, reused = 0, passed_on = 0, kept = 0, granted = 0;
#pragma omp target map(refused, reused, passed_on, kept, granted)
  {
    omp_alloctrait_t small[] = {{omp_atk_pool_size, 10000}, {omp_atk_fallback, omp_atv_null_fb}};
    omp_allocator_handle_t pool = omp_init_allocator(omp_default_mem_space, 2, small);
    char *first = omp_alloc(6001, pool);
    refused = first && !omp_alloc(6001, pool);
    first[6000] = 7;
    kept = !omp_realloc(first, 20000, omp_null_allocator, omp_null_allocator) && first[6000] == 7;
    omp_free(first, omp_null_allocator);
    first = omp_alloc(6001, pool);
    reused = first != NULL;
    omp_free(first, pool);

    omp_alloctrait_t chained[] = {{omp_atk_pool_size, 100},
                                  {omp_atk_fallback, omp_atv_allocator_fb},
                                  {omp_atk_fb_data, (omp_uintptr_t)pool}};
    omp_allocator_handle_t outer = omp_init_allocator(omp_default_mem_space, 3, chained);
    first = omp_alloc(6001, outer);
    passed_on = first && !omp_alloc(6001, outer);
    omp_free(first, outer);

#pragma omp parallel num_threads(8) reduction(+ : granted)
    {
      void *own = omp_alloc(3000, pool);
      granted += own != NULL;
#pragma omp barrier
      omp_free(own, pool);
    }
    omp_destroy_allocator(outer);
    omp_destroy_allocator(pool);
  }
  CHECK(refused && reused && passed_on && kept);
  CHECK_EQUAL(granted, 3);
}
