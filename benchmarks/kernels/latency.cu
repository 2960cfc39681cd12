extern "C" __global__ void latency(int *x) { x[0]++; }
