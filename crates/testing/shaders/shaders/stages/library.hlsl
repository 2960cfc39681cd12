// A draw whose stages come from one library, beside a shader that it does not use.
//: flags -T lib_6_8
//: vertex vertexMain
//: pixel pixelMain
//: bind CORNER = -1 1, 3 1, -1 -3
//: bind scale = 10
//: expect SV_Target = 2x1: -5 0, 5 0
struct Pixel { float4 position : SV_Position; float2 place : PLACE; };
cbuffer Settings : register(b0) { float scale; };
RWStructuredBuffer<float> Unused : register(u0);

[shader("vertex")]
Pixel vertexMain(float2 corner : CORNER, int start : SV_StartVertexLocation) {
  Pixel pixel = {corner, 0, 1, corner + start};
  return pixel;
}

[shader("pixel")]
float2 pixelMain(Pixel pixel) : SV_Target { return scale * pixel.place; }

[shader("compute")] [numthreads(1, 1, 1)]
void computeMain() { Unused[0] = scale; }
