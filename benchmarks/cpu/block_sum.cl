#define BLOCK 256

kernel void block_sum(global const float *restrict x, global float *restrict sums) {
  local float partial[BLOCK];
  int own = get_local_id(0);
  partial[own] = x[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int reach = BLOCK / 2; reach > 0; reach /= 2) {
    if (own < reach) partial[own] += partial[own + reach];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (own == 0) sums[get_group_id(0)] = partial[0];
}
