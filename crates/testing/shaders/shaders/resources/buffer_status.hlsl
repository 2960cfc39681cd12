// All of an ordinary buffer is mapped.
//: except spirv Vulkan tells the status of texels only
//: except dxil the translator tells it of texels only
//: bind Pairs = 1 2, 3 4
//: bind Words = 5, 6, 7
//: expect Out = 3 4 1, 6 7 1, 5 6 1
struct Pair { uint first; float second; };
StructuredBuffer<Pair> Pairs;
RWByteAddressBuffer Words;
RWStructuredBuffer<uint3> Out;

[numthreads(1, 1, 1)]
void main() {
  uint3 status = 0;
  Pair pair = Pairs.Load(1, status.x);
  uint2 later = Words.Load2(4, status.y), earlier = Words.Load<uint2>(0, status.z);
  Out[0] = uint3(pair.first, pair.second, CheckAccessFullyMapped(status.x));
  Out[1] = uint3(later, CheckAccessFullyMapped(status.y));
  Out[2] = uint3(earlier, CheckAccessFullyMapped(status.z));
}
