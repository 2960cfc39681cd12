// All of an ordinary texture is mapped.
//: bind Storage = 2x1: 7, 9
//: expect Out = 9 1
RWTexture2D<float> Storage;
RWStructuredBuffer<float2> Out;

[numthreads(1, 1, 1)]
void main() {
  uint status = 0;
  Out[0].x = Storage.Load(int2(1, 0), status);
  Out[0].y = CheckAccessFullyMapped(status);
}
