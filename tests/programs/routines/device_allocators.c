// On the device, `allocate` chooses shared, constant or global memory, and omp_alloc works with every
// predefined allocator and keeps an allocator's alignment.
// devices: sim
// env: OMP_NUM_THREADS=8
// seeds: 3
// ptx: .const .align 16 .b8 weights
// ptx: .global .align 16 .b8 totals
// ptx: .shared .align 16 .b8 team_global
// ptx: .shared .align 16 .b8 team_local
#include "check.h"

#pragma omp requires dynamic_allocators

int weights[4] = {1, 2, 3, 4}, totals[4], team_global[1024];
#pragma omp allocate(weights) allocator(omp_const_mem_alloc)
#pragma omp allocate(totals) allocator(omp_large_cap_mem_alloc)
#pragma omp allocate(team_global) allocator(omp_pteam_mem_alloc)
#pragma omp declare target enter(weights, totals, team_global)

static void use_the_heap(void) {
  omp_alloctrait_t trait = {omp_atk_alignment, 512};
  omp_allocator_handle_t aligned = omp_init_allocator(omp_default_mem_space, 1, &trait);
  for (omp_allocator_handle_t from = omp_default_mem_alloc; from <= omp_thread_mem_alloc; from++) {
    int *memory = omp_calloc(3, sizeof *memory, from);
    CHECK(memory && memory[2] == 0);
    memory[2] = 7;
    memory = omp_realloc(memory, 100, aligned, from);
    CHECK(memory[2] == 7 && (uintptr_t)memory % 512 == 0);
    memory = omp_realloc(memory, 200, omp_null_allocator, omp_null_allocator);
    CHECK(memory[2] == 7 && (uintptr_t)memory % 512 == 0);
    omp_free(memory, aligned);
  }
  int variable = 3;
#pragma omp parallel firstprivate(variable) allocate(aligned : variable)
  CHECK(variable == 3 && (uintptr_t)&variable % 512 == 0);
  omp_destroy_allocator(aligned);
}

// With no allocator, a local of a function that the host may call too takes nothing from the heap.
static int doubled(int value) {
  int copy = value;
#pragma omp allocate(copy) align(64)
  CHECK((unsigned long)&copy % 64 == 0);
  return copy + value;
}

int main(void) {
#pragma omp target parallel num_threads(3)
  CHECK(doubled(omp_get_thread_num()) == 2 * omp_get_thread_num());
  FOR_EACH_TEAM_SIZE(size) {
    weights[3] = size;
#pragma omp target update to(weights)
#pragma omp target teams num_teams(4) thread_limit(size)
    {
      int team = omp_get_team_num(), team_local[4], own = team;
#pragma omp allocate(team_local) allocator(omp_low_lat_mem_alloc)
      for (int i = 0; i < 4; i++) team_local[i] = 0;
      // Each thread has its own copy, whatever memory it asks for.
#pragma omp parallel firstprivate(own) allocate(omp_pteam_mem_alloc : own)
      {
        own += omp_get_thread_num();
#pragma omp barrier
        team_global[omp_get_thread_num()] = own * weights[team];
      }
      for (int i = 0; i < size; i++) team_local[i % 4] += team_global[i];
      totals[team] = team_local[0] + team_local[1] + team_local[2] + team_local[3];
    }
#pragma omp target update from(totals)
    for (int team = 0; team < 4; team++)
      CHECK_EQUAL(totals[team], weights[team] * (team * size + size * (size - 1) / 2));
  }
#pragma omp target thread_limit(7)
  use_the_heap();
}
