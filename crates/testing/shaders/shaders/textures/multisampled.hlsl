// `dispatch` gives such textures four samples, at Direct3D's standard places.
//: except ptx it has no multisampled textures
//: flags -T cs_6_7
//: bind Written = zeros:2x1
//: bind Read = zeros:3x2
//: expect Out = 10 11 12 13, 3 2 4 0, -0.125 -0.375 0.125 0.375
RWTexture2DMS<float> Written;
Texture2DMS<float> Read;
RWStructuredBuffer<float4> Out;

[numthreads(4, 1, 1)]
void main(uint index : SV_GroupIndex) {
  Written.sample[3 - index][uint2(1, 0)] = 13 - index;
  AllMemoryBarrierWithGroupSync();
  Out[0][index] = Written.Load(uint2(1, 0), index);
  uint3 size;
  Read.GetDimensions(size.x, size.y, size.z);
  Out[1] = float4(size, Read.Load(uint2(2, 1), 3));
  Out[2] = float4(Read.GetSamplePosition(0), Read.GetSamplePosition(size.z - 1));
}
