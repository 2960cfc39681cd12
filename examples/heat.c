// Heat spreads through a square plate whose top edge is held hot.
//
//   warpline run examples/heat.c                 on a GPU, or on the host without one
//   warpline run --device sim examples/heat.c    on the simulated GPU

#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 48, CELLS = SIDE * SIDE, STEPS = 200 };

// One Jacobi step. Gives the largest change of any cell.
static double step(const double *restrict now, double *restrict next) {
  double change = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(max : change)
  for (int row = 1; row < SIDE - 1; row++)
    for (int column = 1; column < SIDE - 1; column++) {
      int cell = row * SIDE + column;
      next[cell] = (now[cell - SIDE] + now[cell + SIDE] + now[cell - 1] + now[cell + 1]) / 4;
      change = fmax(change, fabs(next[cell] - now[cell]));
    }
  return change;
}

int main(void) {
  static double plate[CELLS], spare[CELLS];
  for (int column = 0; column < SIDE; column++) plate[column] = spare[column] = 100;

  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();

  // Both grids stay on the device for all the steps.
  double change = 0;
#pragma omp target data map(tofrom : plate) map(to : spare)
  for (int done = 0; done < STEPS; done += 2) {
    step(plate, spare);
    change = step(spare, plate);
  }

  for (int row = 0; row < SIDE / 2; row += 2) {
    for (int column = 0; column < SIDE; column++)
      putchar(" .:-=+*#%@"[(int)(plate[row * SIDE + column] * 0.099)]);
    putchar('\n');
  }
  printf("%d steps on the %s; the last changed a cell by at most %.4f degrees\n", STEPS,
         on_host ? "host" : "device", change);
  return fabs(change - 0.1165) < 1e-4 ? EXIT_SUCCESS : EXIT_FAILURE;
}
