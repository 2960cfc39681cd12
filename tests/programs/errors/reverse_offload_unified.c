// Requirements that cannot be met together are refused with the reason.
#pragma omp requires reverse_offload unified_shared_memory

void work(int x) {
#pragma omp target device(ancestor : 1) // error: not supported with `unified_shared_memory`
  x++;
}
