//: except dxil only Vulkan has it
//: except ptx only Vulkan has it
// Two threads each link three nodes in `Pool`, walk them, and count with atomics. With one thread,
// lavapipe would follow the last link, since it loads from a uniform address even when no lane is active.
//: bind pool = address:Pool
//: bind totals = address:Totals
//: bind Pool = zeros:24
//: bind Totals = 100, 0, 7, 0
//: expect Totals = 220, 6, 7, 9
//: expect Out = 30 20 10, 1 0 16, 1 2 3, 5 8 8
struct Node;
typedef vk::BufferPointer<Node, 8> Link;
struct Node {
  Link next;
  uint value;
  uint twice() { return 2 * value; }
};
struct Totals { uint sum, count; uint2 rest; };
struct Arguments { uint64_t pool; vk::BufferPointer<Totals> totals; };
[[vk::push_constant]] Arguments arguments;
RWStructuredBuffer<uint3> Out;

Link prepend(Link list, uint index, uint thread) {
  Link node = Link(arguments.pool + (3 * thread + index) * sizeof(Node));
  node.Get().next = list;
  node.Get().value = 10 * (index + 1);
  return node;
}

[numthreads(2, 1, 1)]
void main(uint thread : SV_GroupIndex) {
  Link list = Link(0);
  for (uint index = 0; index < 3; index++) list = prepend(list, index, thread);
  uint seen = 0;
  for (Link node = list; (bool)node; node = node.Get().next) {
    Out[0][seen++] = node.Get().value;
    InterlockedAdd(arguments.totals.Get().sum, node.Get().value);
    InterlockedAdd(arguments.totals.Get().count, 1);
  }
  if (thread > 0) return;
  Node second = list.Get().next.Get();
  Out[1] = uint3((uint64_t)second.next == arguments.pool, (bool)second.next.Get().next, sizeof(Node));
  Link links[3] = {second.next, list.Get().next, list};
  for (uint link = 0; link < seen; link++) Out[2][link] = links[link].Get().twice() / 20;
  vk::BufferPointer<uint4, 4> words = vk::reinterpret_pointer_cast<uint4, 4>(arguments.totals);
  words.Get().w = words.Get()[seen - 1] + 2;
  Out[3] = uint3(words.Get().z - 2, arguments.totals.Get().rest.y - 1, sizeof(Link));
}
