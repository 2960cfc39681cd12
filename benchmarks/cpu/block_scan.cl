#define BLOCK 256

kernel void block_scan(global const int *restrict x, global int *restrict sums) {
  local int partial[BLOCK];
  int own = get_local_id(0), sum = x[get_global_id(0)];
  for (int reach = 1; reach < BLOCK; reach *= 2) {
    partial[own] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own >= reach) sum += partial[own - reach];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  sums[get_global_id(0)] = sum;
}
