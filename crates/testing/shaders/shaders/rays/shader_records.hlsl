// Each shader reads its own record.
//: rays generate
//: miss missed
//: hit closest
//: threads 2
//: bind Scene = 0 0 1, 4 0 1, 0 4 1
//: bind step = 8
//: bind OnMiss = 1, 2, 3
//: bind OnHit = 10, 20, 30
//: expect Out = 10 50, 1 5
struct [raypayload] Payload { float2 value : read(caller) : write(closesthit, miss); };
struct Spacing { float step; };
struct Material { float first; float2 rest; };
[[vk::shader_record_ext]] ConstantBuffer<Spacing> Start : register(b0);
[[vk::shader_record_ext]] ConstantBuffer<Material> OnMiss : register(b1);
[[vk::shader_record_ext]] ConstantBuffer<Material> OnHit : register(b2);
RaytracingAccelerationStructure Scene : register(t0);
RWStructuredBuffer<float2> Out : register(u0);

[shader("raygeneration")]
void generate() {
  uint index = DispatchRaysIndex().x;
  RayDesc ray = {float3(1 + Start.step * index, 1, 0), 0, float3(0, 0, 1), 100};
  Payload payload;
  TraceRay(Scene, 0, 0xff, 0, 1, 0, ray, payload);
  Out[index] = payload.value;
}

[shader("miss")]
void missed(inout Payload payload) { payload.value = float2(OnMiss.first, OnMiss.rest.x + OnMiss.rest.y); }

[shader("closesthit")]
void closest(inout Payload payload, BuiltInTriangleIntersectionAttributes hit) {
  payload.value = float2(OnHit.first, OnHit.rest.x + OnHit.rest.y);
}
