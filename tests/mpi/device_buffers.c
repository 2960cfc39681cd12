// Mistakes with GPU-aware MPI and with requests. Each marked line must be reported, and none with -DFIXED.
#include <mpi.h>
#include <omp.h>
#ifdef FIXED
#define IF_FIXED(...) __VA_ARGS__
#define IF_FAULTY(...)
#else
#define IF_FIXED(...)
#define IF_FAULTY(...) __VA_ARGS__
#endif
#define SELF MPI_COMM_SELF
#define ON_DEVICE(array) omp_get_mapped_ptr(array, 0)

int main(int count, char **words) {
  MPI_Init(&count, &words);
  int changed[4] = {0}, blank[4], halo[4] = {0}, early[4] = {0}, plain[8] = {1, 2, 3, 4}, sum = 0;
  MPI_Request request;
#pragma omp target data map(to: changed, halo, early) map(alloc: blank)
  {
    changed[1] = 5;
    IF_FIXED(_Pragma("omp target update to(changed, blank)"))
    MPI_Allreduce(ON_DEVICE(changed), plain + 4, 4, MPI_INT, MPI_SUM, SELF); // stale-on-device changed
    MPI_Allreduce(ON_DEVICE(blank), plain + 4, 4, MPI_INT, MPI_SUM, SELF); // unwritten-read blank

    MPI_Irecv(ON_DEVICE(halo), 4, MPI_INT, 0, 0, SELF, &request);
    MPI_Send(plain, 4, MPI_INT, 0, 0, SELF);
    IF_FIXED(MPI_Wait(&request, MPI_STATUS_IGNORE));
#pragma omp target map(tofrom: sum)
    sum += halo[0]; // task-race halo
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    IF_FIXED(_Pragma("omp target update from(halo)"))
    sum += halo[1]; // stale-on-host halo

    MPI_Irecv(early, 4, MPI_INT, 0, 0, SELF, &request);
    MPI_Send(plain, 4, MPI_INT, 0, 0, SELF);
    IF_FIXED(MPI_Wait(&request, MPI_STATUS_IGNORE));
#pragma omp target update to(early) // task-race early
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    MPI_Isend(ON_DEVICE(early), 2, MPI_INT, 0, 0, SELF, &request);
    MPI_Recv(plain + 4, 2, MPI_INT, 0, 0, SELF, MPI_STATUS_IGNORE);
#pragma omp target
    early[2] = early[1];
    IF_FIXED(MPI_Wait(&request, MPI_STATUS_IGNORE));
#pragma omp target
    early[1] = 0; // task-race early
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    MPI_Bcast(ON_DEVICE(early), 4 IF_FAULTY(+1), MPI_INT, 0, SELF); // out-of-bounds early
  }
  MPI_Finalize();
  return sum != 3;
}
