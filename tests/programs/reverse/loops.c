// A region on the host has a team, which its loops ask for.
#include "check.h"

#pragma omp requires reverse_offload

enum { N = 1024 };

int main(void) {
  int doubled[N] = {0}, squares[N] = {0};
#pragma omp target map(to : doubled, squares)
  {
#pragma omp target device(ancestor : 1) map(always, to : doubled)
    for (int i = 0; i < N; i++) doubled[i] = 2 * i;
#pragma omp target device(ancestor : 1) map(always, to : squares)
    for (int i = 0; i < N; i++) squares[i] = i * i;
  }
  for (int i = 0; i < N; i++) CHECK(doubled[i] == 2 * i && squares[i] == i * i);
}
