// Each way to move data with MPI, on a ring of ranks, with the updates left out that -DFIXED has.
// With -DDIRECT, MPI is given the device's addresses instead. Each marked line must be reported.
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#define N 4
#define WORLD MPI_COMM_WORLD
#define PRAGMA(text) _Pragma(#text)
#if defined DIRECT
#define AT(array) ((int *)omp_get_mapped_ptr(array, 0))
#else
#define AT(array) array
#endif
#if defined FIXED && !defined DIRECT
#define UPDATE(clause) PRAGMA(omp target update clause)
#else
#define UPDATE(clause)
#endif

static int out[N * N], in[N * N], me, size, left, right, wrong;

// The device makes new values, which differ from every earlier one.
static int base;
static void produce(void) {
  int first = (base += 1000) + 100 * me;
#pragma omp target
  for (int i = 0; i < N * N; i++)
    out[i] = first + i;
  UPDATE(from(out))
}

// The device expects a value, and that the last element, which nothing sends, is still its own.
#define EXPECT(index, value) \
  { \
    int at = index, wanted = value; \
    UPDATE(to(in[0:N * N - 1])) \
    PRAGMA(omp target map(tofrom: wrong)) \
    wrong += in[at] != wanted || in[N * N - 1] != -1; \
  }
#define OF(rank, index) (base + 100 * (rank) + (index))

static void between_two(void) {
  MPI_Request requests[2];
  produce();
  MPI_Sendrecv(AT(out), N, MPI_INT, right, 0, AT(in), N * N, MPI_INT, left, 0, WORLD, MPI_STATUS_IGNORE); // stale-on-host out
  EXPECT(1, OF(left, 1)) // stale-on-device in

  produce();
  MPI_Irecv(AT(in), N * N, MPI_INT, left, 0, WORLD, requests);
  MPI_Isend(AT(out), N, MPI_INT, right, 0, WORLD, requests + 1); // stale-on-host out
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  EXPECT(2, OF(left, 2)) // stale-on-device in

  MPI_Recv_init(AT(in), N, MPI_INT, left, 0, WORLD, requests);
  MPI_Send_init(AT(out), N, MPI_INT, right, 0, WORLD, requests + 1); // stale-on-host out
  for (int round = 0; round < 2; round++) {
    produce();
    MPI_Startall(2, requests);
    for (int index = 0; index != MPI_UNDEFINED;)
      MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    EXPECT(3, OF(left, 3)) // stale-on-device in
  }
  MPI_Request_free(requests);
  MPI_Request_free(requests + 1);
}

// Only the column is brought to the host, and nothing need be brought for a message to nobody.
static void column(void) {
  MPI_Datatype type;
  MPI_Type_vector(N, 1, N, MPI_INT, &type);
  MPI_Type_commit(&type);
  int first = (base += 1000) + 100 * me;
#pragma omp target
  for (int i = 0; i < N * N; i++)
    out[i] = first + i;
  MPI_Send(AT(out), N * N, MPI_INT, MPI_PROC_NULL, 0, WORLD);
  UPDATE(from(out[0:N:N]))
  MPI_Sendrecv(AT(out), 1, type, right, 0, AT(in), 1, type, left, 0, WORLD, MPI_STATUS_IGNORE); // stale-on-host out
  EXPECT(N, OF(left, N)) // stale-on-device in
  MPI_Type_free(&type);
}

static void collective(void) {
  int counts[N] = {1, 1, 1, 1}, places[N] = {3, 2, 1, 0};
  produce();
  MPI_Allreduce(AT(out), AT(in), 2, MPI_INT, MPI_MAX, WORLD); // stale-on-host out
  EXPECT(1, OF(size - 1, 1)) // stale-on-device in

  produce();
  MPI_Alltoall(AT(out), 1, MPI_INT, AT(in), 1, MPI_INT, WORLD); // stale-on-host out
  EXPECT(left, OF(left, me)) // stale-on-device in

  produce();
  MPI_Gatherv(AT(out), 1, MPI_INT, me ? NULL : AT(in), me ? NULL : counts, places, MPI_INT, 0, WORLD); // stale-on-host out
  MPI_Bcast(AT(in), N, MPI_INT, 0, WORLD);
  EXPECT(2, OF(1, 0)) // stale-on-device in

  produce();
  MPI_Request request;
  MPI_Iscatter(AT(out), 2, MPI_INT, AT(in), 2, MPI_INT, 0, WORLD, &request); // stale-on-host out
  for (int done = 0; !done;)
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  EXPECT(1, OF(0, 2 * me + 1)) // stale-on-device in

  MPI_Comm ring;
  MPI_Cart_create(WORLD, 1, &size, (int[]){1}, 0, &ring);
  produce();
  MPI_Neighbor_allgather(AT(out), 1, MPI_INT, AT(in), 1, MPI_INT, ring); // stale-on-host out
  EXPECT(0, OF(left, 0)) // stale-on-device in
}

int main(int count, char **words) {
  MPI_Init(&count, &words);
  MPI_Comm_rank(WORLD, &me);
  MPI_Comm_size(WORLD, &size);
  left = (me + size - 1) % size, right = (me + 1) % size;
#pragma omp target data map(to: out, in)
  {
#pragma omp target
    for (int i = 0; i < N * N; i++)
      in[i] = -1;
    between_two();
    column();
    collective();
  }
  puts(wrong ? "wrong" : "right");
  MPI_Finalize();
}
