// `this`, members, virtual calls, constructors and templates in target regions.
// seeds: 3
#include "check.h"

class Scaler {
  int factor = 3, total = 0, *values, count;

public:
  Scaler(int *values, int count) : values(values), count(count) {}
  int scaled(int i) const { return values[i] * factor; }
  int run() {
#pragma omp target teams distribute parallel for map(values[ : count], factor) reduction(+ : total)
    for (int i = 0; i < count; i++) total += values[i] = scaled(i);
    return total;
  }
};

struct Shape { virtual int corners() const = 0; virtual ~Shape() = default; };
struct Triangle : Shape { int corners() const override { return 3; } };
struct Polygon : Shape {
  int sides;
  explicit Polygon(int sides) : sides(sides) {}
  int corners() const override { return sides; }
};

struct Counted {
  int *alive, copies = 0;
  explicit Counted(int *alive) : alive(alive) {}
  Counted(const Counted &other) : alive(other.alive), copies(other.copies + 1) {
#pragma omp atomic
    ++*alive;
  }
  ~Counted() {
#pragma omp atomic
    *alive -= copies;
  }
};

#pragma omp declare target
Polygon hexagon(6);
#pragma omp end declare target

template <class T, int Count> T sum_of(const T (&values)[Count]) {
  T sum{};
#pragma omp target teams loop reduction(+ : sum) map(to : values)
  for (T value : values) sum += value;
  return sum;
}

int main() {
  int values[4] = {1, 2, 3, 4};
  CHECK(Scaler(values, 4).run() == 30 && values[3] == 12);
  const double halves[3] = {0.5, 1.5, 2.5};
  CHECK(sum_of(values) == 30 && sum_of(halves) == 4.5);

  int corners = 0, alive = 0, copies = 0;
#pragma omp target map(corners, alive, copies)
  {
    Shape *shapes[] = {new Triangle, new Polygon(values[0] + 2), &hexagon};
    for (Shape *shape : shapes) corners = 10 * corners + shape->corners();
    delete shapes[0];
    delete shapes[1];
    Counted original(&alive);
#pragma omp parallel for num_threads(5) firstprivate(original) reduction(+ : copies)
    for (int i = 0; i < 5; i++) copies += original.copies;
  }
  CHECK(corners == 356 && alive == 0 && copies == 5);
}
