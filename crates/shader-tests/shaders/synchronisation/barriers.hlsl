// After each barrier with a group sync, a thread sees what a thread of another wave wrote before it.
//: checked
//: bind Scratch = zeros:64
//: expect Out = 63 163 263 363, 62 162 262 362
groupshared uint tile[64];
globallycoherent RWStructuredBuffer<uint> Scratch;
RWStructuredBuffer<uint4> Out;

[numthreads(64, 1, 1)]
void main(uint thread : SV_GroupIndex) {
  uint4 seen;
  tile[thread] = thread;
  GroupMemoryBarrierWithGroupSync();
  seen.x = tile[63 - thread];

  Scratch[thread] = 100 + thread;
  DeviceMemoryBarrierWithGroupSync();
  seen.y = Scratch[63 - thread];

  AllMemoryBarrierWithGroupSync();
  tile[thread] = 200 + thread;
  Scratch[thread] = 300 + thread;
  AllMemoryBarrierWithGroupSync();
  seen.zw = uint2(tile[63 - thread], Scratch[63 - thread]);
  if (thread < 2)
    Out[thread] = seen;
}
