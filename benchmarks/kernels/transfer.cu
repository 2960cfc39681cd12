extern "C" __global__ void transfer(char *x) { x[0]++; }
