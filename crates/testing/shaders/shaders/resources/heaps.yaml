Shaders: [{Stage: Compute, Entry: main}]
Buffers:
  - {Name: First, Format: Float32, Data: [100]}
  - {Name: Second, Format: Float32, Data: [200]}
  - {Name: Image, Format: Float32, Channels: 1, OutputProps: {Width: 2, Height: 1, Depth: 1}, Data: [2, 4]}
  - {Name: Out, Format: Float32, FillSize: 8}
  - {Name: Expected, Format: Float32, Data: [103, 203]}
Samplers: [{Name: Smooth, MinFilter: Linear, MagFilter: Linear}]
DescriptorSets:
  - Resources:
    - {Name: Out, Kind: RWStructuredBuffer}
    - {Name: Second, Kind: StructuredBuffer, HeapIndex: 5}
    - {Name: First, Kind: StructuredBuffer, HeapIndex: 1}
    - {Name: Image, Kind: Texture2D, HeapIndex: 2}
    - {Name: Smooth, Kind: Sampler, HeapIndex: 1}
Results: [{Result: Sums, Rule: BufferExact, Actual: Out, Expected: Expected}]
