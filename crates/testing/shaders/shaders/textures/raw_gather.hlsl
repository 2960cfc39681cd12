//: flags -T cs_6_7
//: bind Words = 2x2: 1, 2, 3, 0xffffffff
//: bind Point = nearest
//: expect Out = 3 0xffffffff 2 1, 0xffffffff 0xffffffff 2 2
Texture2D<uint> Words;
SamplerState Point;
RWStructuredBuffer<uint4> Out;

[numthreads(1, 1, 1)]
void main() {
  Out[0] = Words.GatherRaw(Point, 0.5);
  Out[1] = Words.GatherRaw(Point, 0.5, int2(1, 0));
}
