//: except dxil only Vulkan has it
//: except ptx only Vulkan has it
// Each thread passes a number to its neighbour through each kind of memory.
//: flags -fspv-use-vulkan-memory-model
//: bind Buffered = zeros:4
//: bind Image = zeros:4x1
//: expect Count = 6
//: expect Out = 1 2 3, 2 4 6, 3 6 9, 0 0 0
globallycoherent RWStructuredBuffer<uint> Buffered;
globallycoherent RWTexture2D<uint> Image;
RWStructuredBuffer<uint> Count;
RWStructuredBuffer<uint3> Out;
groupshared uint Shared[4];

[numthreads(4, 1, 1)]
void main(uint index : SV_GroupIndex) {
  Shared[index] = index;
  Buffered[index] = 2 * index;
  Image[uint2(index, 0)] = 3 * index;
  InterlockedAdd(Count[0], index);
  AllMemoryBarrierWithGroupSync();
  uint next = (index + 1) % 4;
  Out[index] = uint3(Shared[next], Buffered[next], Image[uint2(next, 0)]);
}
