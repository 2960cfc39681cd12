// `declare induction`, and a doacross depth that only a template's instance knows.
#include "check.h"

struct Point {
  int x, y;
  Point moved(int distance) const { return {x + distance, y - 2 * distance}; }
};
#pragma omp declare induction(walk : (Point, int)) inductor(omp_var = omp_var.moved(omp_step)) collector(omp_step * omp_idx)
#pragma omp declare induction(walk : unsigned, long) inductor(omp_var <<= omp_step) collector(omp_step * omp_idx)

template <int Depth> static int count_paths() {
  int paths[6][6];
#pragma omp target parallel for ordered(Depth) num_threads(4) map(from : paths)
  for (int i = 0; i < 6; i++)
    for (int j = 0; j < 6; j++) {
#pragma omp ordered doacross(sink : i - 1, j) doacross(sink : i, j - 1)
      paths[i][j] = i && j ? paths[i - 1][j] + paths[i][j - 1] : 1;
#pragma omp ordered doacross(source :)
    }
  return paths[5][5];
}

int main() {
  Point point = {1, 2}, points[20];
  long bit = 1, bits[20];
  int stride = 3;
#pragma omp target parallel for num_threads(7) induction(step(stride), walk : point) induction(step(2), walk : bit)
  for (int i = 0; i < 20; i++) {
    points[i] = point, bits[i] = bit;
    point = point.moved(stride), bit <<= 2;
  }
  for (int i = 0; i < 20; i++) CHECK(points[i].x == 1 + 3 * i && points[i].y == 2 - 6 * i && bits[i] == 1l << 2 * i);
  CHECK(point.x == 61 && bit == 1l << 40);

#pragma omp parallel masked taskloop num_threads(2) grainsize(3) induction(step(-1), walk : point)
  for (int i = 0; i < 20; i++) points[i] = point, point = point.moved(-1);
  CHECK(points[0].x == 61 && points[19].x == 42 && point.x == 41);
  CHECK_EQUAL(count_paths<2>(), 252);
}
