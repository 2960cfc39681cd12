// Virtual calls on objects that the host constructed and then mapped.
#include "check.h"

struct Named {
  virtual char initial() const { return 'n'; }
};
struct Shape {
  virtual int corners() const = 0;
  virtual void save(FILE *file) const { fputs("a shape", file); }
  int twice() const {
    int result;
#pragma omp target map(from : result)
    result = 2 * corners();
    return result;
  }
};
struct Polygon : Named, Shape {
  int sides;
  explicit Polygon(int sides) : sides(sides) {}
  char initial() const override { return 'p'; }
  int corners() const override { return sides; }
};
struct Triangle : Shape {
  int corners() const override { return 3; }
};

int main() {
  Polygon *polygons = new Polygon[2]{Polygon(5), Polygon(6)};
  Triangle triangle;
  int corners = 0, initial = 0;
#pragma omp target data map(to : polygons[ : 2])
  {
#pragma omp target parallel for reduction(+ : corners) map(initial)
    for (int i = 0; i < 3; i++) {
      const Shape *volatile shape = i < 2 ? static_cast<Shape *>(polygons + i) : &triangle;
      corners += shape->corners();
      if (i == 0) initial = polygons->initial();
    }
    CHECK_EQUAL(polygons[1].twice(), 12);
  }
  CHECK(corners == 14 && initial == 'p');
}
