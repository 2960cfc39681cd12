//: except dxil it is SPIR-V
//: except ptx it is SPIR-V
//: groups 3,2
//: bind In = 0xabcd
//: expect Out = 3 2 1, 0xbc 2 3, 6 5 0
[[vk::ext_builtin_input(/* NumWorkgroups */ 24)]] static const uint3 groups;
[[vk::ext_instruction(/* OpBitFieldUExtract */ 203)]] uint field(uint word, uint offset, uint count);
[[vk::ext_instruction(/* OpCompositeExtract */ 81)]] uint part(uint3 whole, [[vk::ext_literal]] uint index);
template <typename T> [[vk::ext_instruction(/* UMax */ 41, "GLSL.std.450")]] T larger(T first, T second);
StructuredBuffer<uint> In;
RWStructuredBuffer<uint3> Out;

[[vk::ext_capability(/* Int64 */ 11)]]
[numthreads(1, 1, 1)]
void main() {
  Out[0] = groups;
  Out[1] = uint3(field(In[0], 4, 8), part(groups, 1), part(groups, 0));
  Out[2] = uint3(larger(2 * groups.xy, uint2(1, 5)), 0);
}
