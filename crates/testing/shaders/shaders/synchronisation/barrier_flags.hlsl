// Shader Model 6.8's barrier by kind of memory and by resource, and its range of wave sizes.
//: flags -T cs_6_8
//: checked
//: bind Passed = zeros:64
//: expect Out = 63 126 1, 62 124 1
RWStructuredBuffer<uint> Passed;
RWStructuredBuffer<uint3> Out;
groupshared uint table[64];

[WaveSize(4, 64)]
[numthreads(64, 1, 1)]
void main(uint index : SV_GroupIndex) {
  table[index] = index;
  Barrier(GROUP_SHARED_MEMORY, GROUP_SCOPE | GROUP_SYNC);
  uint opposite = table[63 - index];
  Passed[index] = 2 * index;
  Barrier(Passed, GROUP_SCOPE | GROUP_SYNC);
  if (index < 2) Out[index] = uint3(opposite, Passed[index ^ 63], WaveGetLaneCount() >= 4);
}
