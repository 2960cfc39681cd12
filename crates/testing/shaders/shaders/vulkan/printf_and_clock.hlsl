//: except dxil only Vulkan has it
//: except ptx only Vulkan has it
//: lavapipe the validation layers carry out printf
//: bind In = 7
//: prints 7 and -7 are 1.75 times (4, -4); 100%
//: prints wide 30064771072
//: expect Out = 1 1
StructuredBuffer<uint> In;
RWStructuredBuffer<uint2> Out;

[numthreads(1, 1, 1)]
void main() {
  uint64_t start = vk::ReadClock(vk::SubgroupScope), onDevice = vk::ReadClock(vk::DeviceScope);
  printf("%u and %d are %.2f times (%v2d); 100%%\n", In[0], -(int)In[0], In[0] / 4.0, int2(4, -4));
  printf("wide %lu\n", (uint64_t)In[0] << 32);
  Out[0] = uint2(vk::ReadClock(vk::SubgroupScope) >= start && start > 0, vk::ReadClock(vk::DeviceScope) >= onDevice);
}
