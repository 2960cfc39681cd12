// The sampling and the system values of Shader Models 6.6 to 6.8. A pixel spans two texels, so the
// level is 1. The right column is discarded, and the second instance is culled.
//: flags -T ps_6_8
//: vertex vertexMain
//: pixel pixelMain
//: vertices 3
//: instances 2
//: epsilon 0.01
//: bind Depth = 4x4: 0.2 0.2 0.2 0.2, 0.2 0.2 0.2 0.2, 0.2 0.2 0.2 0.2, 0.2 0.2 0.2 0.2, 0.5 0.5, 0.5 0.5, 0.8
//: bind Nearer = nearest, less
//: expect SV_Target0 = 2x2: 0 1 0 1, 0 0 0 0, 0 1 0 1, 0 0 0 0
//: expect SV_Target1 = 2x2: 1 0 1 4, 0 0 0 0, 1 0 1 4, 0 0 0 0
//: expect SV_Target2 = 2x2: 7 1 0 1, 0 0 0 0, 7 1 0 1, 0 0 0 0
#include "whole_screen.hlsli"

Texture2D<float> Depth;
SamplerComparisonState Nearer;

Pixel vertexMain(uint vertex : SV_VertexID, uint instance : SV_InstanceID, uint start : SV_StartInstanceLocation,
                 out uint mark : MARK, out float distance : SV_CullDistance) {
  mark = 7 + start + instance;
  distance = instance == 0 ? 1 : -1;
  return wholeScreen(vertex);
}

[WaveOpsIncludeHelperLanes]
void pixelMain(Pixel pixel, uint mark : MARK, uint coverage : SV_Coverage,
               out float4 chosen : SV_Target0, out float4 derived : SV_Target1, out float4 lanes : SV_Target2) {
  float2 uv = pixel.uv;
  chosen = float4(Depth.SampleCmp(Nearer, uv, 0.6), Depth.SampleCmpBias(Nearer, uv, 0.6, 1),
                  Depth.SampleCmpLevel(Nearer, uv, 0.3, 0), Depth.SampleCmpLevel(Nearer, uv, 0.3, 1));
  derived = float4(Depth.SampleCmpGrad(Nearer, uv, 0.6, float2(1, 0), float2(0, 1)),
                   Depth.SampleCmpGrad(Nearer, uv, 0.3, float2(0.25, 0), float2(0, 0.25)),
                   Depth.CalculateLevelOfDetail(Nearer, uv), Depth.CalculateLevelOfDetailUnclamped(Nearer, 8 * uv));
  if (uv.x > 0.5) discard;
  lanes = float4(mark, coverage, IsHelperLane(), QuadReadAcrossX(IsHelperLane()));
}
