// Maps a high-dynamic-range image to the range of a display.
#include "colour.hlsli"

cbuffer Camera {
  float exposure;
};
Texture2D<float4> Scene;
RWTexture2D<float4> Display;

[numthreads(GROUP_SIDE, GROUP_SIDE, 1)]
void main(uint2 pixel : SV_DispatchThreadID) {
  float3 colour = exposure * Scene[pixel].rgb;
  Display[pixel] = float4(colour / (1 + luminance(colour)), 1);
}
