//: except dxil only Vulkan has it
//: except ptx only Vulkan has it
// Twice the identity, times the numbers 0 to 63, plus those again. Only the corners are compared.
//: lavapipe each device has matrices of its own sizes
//: flags -enable-16bit-types
//: bind Numbers = range:64
//: bind Halves = range:64
//: bind Product = zeros:64
//: expect Corners = 0 21 168 189
template <uint word> using Constant = vk::integral_constant<uint, word>;
template <typename T, uint use>
using Matrix = vk::SpirvOpaqueType</* OpTypeCooperativeMatrixKHR */ 4456, T, Constant</* Subgroup */ 3>, Constant<8>, Constant<8>, Constant<use> >;
using Left = Matrix<half, 0>;
using Right = Matrix<half, 1>;
using Sum = Matrix<float, 2>;
template <typename M, typename T> [[vk::ext_instruction(4457)]] M load([[vk::ext_reference]] T first, uint layout, uint stride);
[[vk::ext_instruction(4458)]] void store([[vk::ext_reference]] float first, Sum whole, uint layout, uint stride);
[[vk::ext_instruction(4459)]] Sum multiplyAdd(Left left, Right right, Sum sum);

StructuredBuffer<half> Halves;
StructuredBuffer<float> Numbers;
RWStructuredBuffer<float> Product;
RWStructuredBuffer<float4> Corners;
groupshared half doubling[64];

[numthreads(8, 1, 1)]
void main(uint row : SV_GroupIndex) {
  for (uint column = 0; column < 8; column++) doubling[8 * row + column] = row == column ? 2 : 0;
  GroupMemoryBarrierWithGroupSync();
  Sum sum = multiplyAdd(load<Left>(doubling[0], 0, 8), load<Right>(Halves[0], 0, 8), load<Sum>(Numbers[0], 0, 8));
  store(Product[0], sum, 0, 8);
  AllMemoryBarrierWithGroupSync();
  if (row == 0) Corners[0] = float4(Product[0], Product[7], Product[56], Product[63]);
}
