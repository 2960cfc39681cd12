//: except dxil the translator's command line takes no heaps
//: pipeline heaps.yaml
RWStructuredBuffer<float> Out;

[numthreads(2, 1, 1)]
void main(uint index : SV_GroupIndex) {
  StructuredBuffer<float> numbers = ResourceDescriptorHeap[NonUniformResourceIndex(1 + 4 * index)];
  Texture2D<float> image = ResourceDescriptorHeap[2];
  SamplerState smooth = SamplerDescriptorHeap[1];
  Out[index] = numbers[0] + image.SampleLevel(smooth, 0.5, 0);
}
