// A built-in array that HLSL has no name for: the corners of the triangle that was hit.
//: except dxil only Vulkan has it
//: rays generate
//: hit closest
//: bind Scene = 0 0 1, 4 0 2, 0 5 3
//: expect Out = 0 0 1, 4 0 2, 0 5 3
[[vk::ext_builtin_input(/* HitTriangleVertexPositionsKHR */ 5335)]] static const float3 corners[3];
struct [raypayload] Payload { uint corner : read(closesthit) : write(caller); };
RaytracingAccelerationStructure Scene;
RWStructuredBuffer<float3> Out;

[shader("raygeneration")]
void generate() {
  RayDesc ray = {float3(1, 1, 0), 0, float3(0, 0, 1), 100};
  for (uint corner = 0; corner < 3; corner++) {
    Payload payload = {corner};
    TraceRay(Scene, 0, 0xff, 0, 1, 0, ray, payload);
  }
}

[shader("closesthit")]
void closest(inout Payload payload, BuiltInTriangleIntersectionAttributes hit) { Out[payload.corner] = corners[payload.corner]; }
