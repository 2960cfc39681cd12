// Sum, maximum and count above a threshold for each group, by wave operations.
//: groups 4096
//: bind In = range:1048576
//: bind count = 1048000
//: bind threshold = 30000
//: bind Out = zeros:16384
//: repeat 20
#define GROUP 256
cbuffer Params : register(b2) {
  uint count;
  uint threshold;
};
RWStructuredBuffer<uint> Out : register(u0);
StructuredBuffer<uint> In : register(t1);

groupshared uint gSum[GROUP / 4];
groupshared uint gMax[GROUP / 4];
groupshared uint gCnt[GROUP / 4];

uint mix32(uint x) {
  x ^= x >> 16;
  x *= 0x7feb352du;
  x ^= x >> 15;
  return x & 0xffffu;
}

uint fetch(uint i) {
  if (i < count)
    return mix32(In[i]);
  return 0;
}

[numthreads(GROUP, 1, 1)]
void main(uint3 dtid : SV_DispatchThreadID, uint3 gid : SV_GroupID,
          uint gi : SV_GroupIndex) {
  uint lanes = WaveGetLaneCount();
  uint wave = gi / lanes;
  uint waves = GROUP / lanes;

  uint v = fetch(dtid.x);
  uint s = WaveActiveSum(v);
  uint m = WaveActiveMax(v);
  uint c = WaveActiveCountBits(v > threshold);

  if (WaveIsFirstLane()) {
    gSum[wave] = s;
    gMax[wave] = m;
    gCnt[wave] = c;
  }
  GroupMemoryBarrierWithGroupSync();

  if (wave == 0) {
    uint ts = 0, tm = 0, tc = 0;
    for (uint i = WaveGetLaneIndex(); i < waves; i += lanes) {
      ts += gSum[i];
      tm = max(tm, gMax[i]);
      tc += gCnt[i];
    }
    ts = WaveActiveSum(ts);
    tm = WaveActiveMax(tm);
    tc = WaveActiveSum(tc);
    if (WaveIsFirstLane()) {
      Out[gid.x * 4 + 0] = ts;
      Out[gid.x * 4 + 1] = tm;
      Out[gid.x * 4 + 2] = tc;
      Out[gid.x * 4 + 3] = firstbithigh(ts);
    }
  }
}
