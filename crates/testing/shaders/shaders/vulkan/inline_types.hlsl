//: except dxil only Vulkan has it
//: except ptx only Vulkan has it
// Bytes as a type of the shader's own, references to each kind of memory, and decorations.
//: bind Bytes = 200, 100, 7, 0
//: bind Floats = 1.5, 9
//: expect Floats = 2.75, 9
//: expect Out = 44 7 3, 6 40 2, 5 1 0
template <uint word> using Literal = vk::Literal<vk::integral_constant<uint, word> >;
using Byte = vk::SpirvType</* OpTypeInt */ 21, 1, 1, Literal<8>, Literal<0> >;
template <typename T> using Shared = vk::SpirvOpaqueType</* OpTypePointer */ 32, Literal</* Workgroup */ 4>, T>;
struct Sum { uint low, carry; };

template <typename To, typename From> [[vk::ext_instruction(/* OpUConvert */ 113)]] To convert(From value);
[[vk::ext_instruction(/* OpIAdd */ 128)]] Byte add(Byte first, Byte second);
[[vk::ext_instruction(/* OpIAddCarry */ 149)]] Sum addWithCarry(uint first, uint second);
[[vk::ext_instruction(/* OpCopyObject */ 83)]] Shared<uint> addressOf([[vk::ext_reference]] uint place);
[[vk::ext_instruction(/* OpLoad */ 61)]] uint load(Shared<uint> pointer);
[[vk::ext_instruction(/* OpStore */ 62)]] void store([[vk::ext_reference]] uint place, uint value);
[[vk::ext_instruction(/* OpAtomicFAddEXT */ 6035)]] float atomicAdd([[vk::ext_reference]] float place, uint scope, uint semantics, float value);
[[vk::ext_instruction(/* Frexp */ 51, "GLSL.std.450")]] float split(float value, [[vk::ext_reference]] int exponent);
[[vk::ext_decorate(/* NoContraction */ 42)]] [[vk::ext_instruction(/* OpFMul */ 133)]] float multiply(float first, float second);

StructuredBuffer<uint> Bytes;
[[vk::ext_decorate(/* Restrict */ 19)]] RWStructuredBuffer<float> Floats;
[[vk::ext_decorate_string(/* UserSemantic */ 5635, "results")]] RWStructuredBuffer<uint3> Out;
groupshared uint table[4];

[numthreads(1, 1, 1)]
void main() {
  Byte bytes[3], sum = convert<Byte>(0u);
  for (uint index = 0; index < 3; index++) bytes[index] = convert<Byte>(Bytes[index]);
  for (uint term = Bytes[3]; term < 2; term++) sum = add(sum, bytes[term]);
  uint local = 1;
  store(local, 3);
  Out[0] = uint3(convert<uint>(sum), convert<uint>(bytes[2]), local);

  table[2] = 5;
  Shared<uint> pointer = addressOf(table[Bytes[3] + 2]);
  table[2] += 1;
  int exponent = 0;
  float fraction = split(Floats[1] + 1, exponent);
  Out[1] = uint3(load(pointer), multiply(fraction, 64), exponent - 2);

  atomicAdd(Floats[0], /* Device */ 1, 0, 1.25);
  Sum carried = addWithCarry(0xfffffffe, Bytes[2]);
  Out[2] = uint3(carried.low, carried.carry, 0);
}
