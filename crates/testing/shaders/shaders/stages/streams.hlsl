// Only the first stream is drawn, and what goes to the second does not disturb it.
//: vertex vertexMain
//: geometry geometryMain
//: pixel pixelMain
//: bind WEIGHT = 5
//: expect SV_Target = 3x1: 5, 0, 15
struct Vertex { float weight : WEIGHT; };
struct Drawn { float4 position : SV_Position; float weight : WEIGHT; };
struct Kept { float2 other : OTHER; };

Vertex vertexMain(Vertex vertex) { return vertex; }

[maxvertexcount(4)]
void geometryMain(point Vertex only[1], inout PointStream<Drawn> drawn, inout PointStream<Kept> kept) {
  Drawn left = {-0.66, 0, 0, 1, only[0].weight}, right = {0.66, 0, 0, 1, 3 * only[0].weight};
  Kept other = {1, 2};
  drawn.Append(left);
  kept.Append(other);
  drawn.Append(right);
  kept.Append(other);
}

float pixelMain(Drawn pixel) : SV_Target { return pixel.weight; }
