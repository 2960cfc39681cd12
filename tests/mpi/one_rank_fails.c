// The last rank stops on a fault, or calls MPI_Abort if it has an argument, while the others wait for it.
#include <mpi.h>
int main(int count, char **words) {
  MPI_Init(&count, &words);
  int me, size, cells[4] = {0};
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
#pragma omp target map(to: cells)
  cells[0] = 1;
  int seen = me == 0 ? cells[0] : 0; // stale-on-host cells
  MPI_Barrier(MPI_COMM_WORLD);
  if (me == size - 1 && count > 1)
    MPI_Abort(MPI_COMM_WORLD, 9);
  int at = me == size - 1 ? 4 : 0;
#pragma omp target map(tofrom: cells)
  cells[at] = seen; // out-of-bounds cells
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}
