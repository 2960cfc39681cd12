// A store loses what the format that the shader declares cannot hold.
//: bind In = 2, -3, 0.3, 0.5
//: expect Unsigned = 1: 1 0 0.3 0.5
//: expect Signed = 1 -1 0.3 0.5
//: expect Bytes = 1: 1 0 0.29803923 0.5019608
//: expect Pair = 1: 2 -3 0 1
//: expect Packed = 1: 2 0 0.296875 1
//: ulp 2
StructuredBuffer<float4> In;
RWTexture1D<unorm float4> Unsigned;
RWBuffer<snorm float4> Signed;
[[vk::image_format("rgba8")]] RWTexture1D<float4> Bytes;
[[vk::image_format("rg16f")]] RWTexture1D<float4> Pair;
[[vk::image_format("r11g11b10f")]] RWTexture1D<float4> Packed;

[numthreads(1, 1, 1)]
void main() {
  Unsigned[0] = In[0];
  Signed[0] = In[0];
  Bytes[0] = In[0] - float4(0, 0, 0.001, 0);
  Pair[0] = In[0];
  Packed[0] = In[0];
}
