//: except dxil only Vulkan has addresses
//: except ptx only Vulkan has addresses
//: bind Start = address:Data
//: bind Data = 1, 2, 3, 0, 0, 0
//: expect Data = 1, 2, 3, 30, 20, 1
struct Pair { float first; float second; };
StructuredBuffer<uint64_t> Start;
RWStructuredBuffer<float> Data;

[numthreads(1, 1, 1)]
void main() {
  Pair pair = vk::RawBufferLoad<Pair>(Start[0] + 4);
  vk::RawBufferStore(Start[0] + 12, 10 * float2(pair.second, pair.first));
  vk::RawBufferStore<uint>(Start[0] + 20, vk::RawBufferLoad(Start[0], 16));
}
