// One mistake for each argument, and none without. Each marked line must be reported.
#include <cstdio>
#include <cstring>

__global__ void reverse(int *values, bool waits) {
  __shared__ int tile[64];
  if (threadIdx.x >= 50)
    return;
  tile[threadIdx.x] = values[threadIdx.x];
  if (waits)
    __syncthreads();
  values[threadIdx.x] = tile[49 - threadIdx.x]; // race: data-race tile
}

__global__ void add(int *to, const int *from, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count)
    atomicAdd(to, from[i]); // overrun: out-of-bounds cells, unwritten: unwritten-read cells, managed: out-of-bounds shared, host: host-pointer
}

int main(int count, char **words) {
  auto is = [&](const char *name) { return count > 1 && !strcmp(words[1], name); };
  int on_host[64], *cells, *shared;
  for (int i = 0; i < 64; i++)
    on_host[i] = i;
  cudaMalloc(&cells, sizeof on_host);
  cudaMallocManaged(&shared, sizeof(int));
  *shared = 0;
  if (!is("unwritten")) {
    cudaMemcpy(cells, on_host, sizeof on_host + is("copy"), cudaMemcpyHostToDevice); // copy: failed-call
    if (is("copy"))
      return 0;
    reverse<<<1, is("launch") ? 2048 : 64>>>(cells, !is("race")); // launch: failed-call
  }
  add<<<2, 64>>>(shared, is("host") ? on_host : is("managed") ? shared : cells, 64 + is("overrun"));
  cudaDeviceSynchronize();
  if (is("read"))
    return cells[1]; // read: device-pointer cells
  cudaGraph_t graph;
  if (is("graph"))
    cudaGraphCreate(&graph, 0); // graph: not-simulated
  printf("%d\n", *shared);
  cudaFree(cells);
}
