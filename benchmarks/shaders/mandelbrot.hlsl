// The Mandelbrot set's escape times: divergent floating-point loops.
//: groups 128,128
//: bind Out = zeros:1024x1024
//: repeat 8
#define SIZE 1024
RWStructuredBuffer<uint> Out : register(u0);

[numthreads(8, 8, 1)]
void main(uint3 id : SV_DispatchThreadID) {
  float cx = -2.0f + float(id.x) * (3.0f / SIZE), cy = -1.5f + float(id.y) * (3.0f / SIZE);
  float x = 0, y = 0;
  uint i = 0;
  for (; i < 256; i++) {
    float xx = x * x, yy = y * y;
    if (xx + yy > 4.0f)
      break;
    y = 2.0f * x * y + cy;
    x = xx - yy + cx;
  }
  Out[id.y * SIZE + id.x] = i;
}
