//: except dxil only Vulkan has it
//: except ptx only Vulkan has it
// A built-in output makes the point three pixels wide, and decorations name built-in inputs.
//: vertex vertexMain
//: pixel pixelMain
//: topology PointList
//: bind CENTRE = -0.25 0
//: epsilon 0.01
//: expect SV_Target = 4x1: 0.5 0.167, 1.5 0.5, 2.5 0.833, 0 0
[[vk::ext_builtin_output(/* PointSize */ 1)]] static float pointSize;
[[vk::ext_builtin_input(/* PointCoord */ 16)]] static const float2 inPoint;

float4 vertexMain(float2 centre : CENTRE) : SV_Position {
  pointSize = 3;
  return float4(centre, 0, 1);
}

float2 pixelMain([[vk::ext_decorate(/* BuiltIn */ 11, /* FragCoord */ 15)]] float4 place : PLACE) : SV_Target {
  return float2(place.x, inPoint.x);
}
