//: bind Image = 2x1: 7, 9
//: expect Out = 9 1, 8 1
Texture2D<float> Image;
SamplerState Smooth;
RWStructuredBuffer<float2> Out;

[numthreads(1, 1, 1)]
void main() {
  uint2 status = 0;
  Out[0].x = Image.Load(int3(1, 0, 0), 0, status.x);
  Out[1].x = Image.SampleLevel(Smooth, 0.5, 0, 0, status.y);
  Out[0].y = CheckAccessFullyMapped(status.x);
  Out[1].y = CheckAccessFullyMapped(status.y);
}
