! A halo exchange through Fortran's bindings, with the updates left out that -DFIXED has, and one that
! passes the device's addresses. Each marked line must be reported.
program halo
  implicit none
  include 'mpif.h'
  integer, allocatable, target :: edge(:), ghost(:), total(:)
  integer :: me, other, requests(2), error, seen, i
  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, me, error)
  other = 1 - me
  ! An assignment gives it a slightly larger block, which may be at the same address.
  allocate(edge(5), ghost(6), total(6))
  edge = [(0, i = 1, 6)]
  ghost = -1
  !$omp target data map(to: edge, ghost) map(from: total)
  !$omp target map(to: edge)
  do i = 1, 6
    edge(i) = 10 * me + i
  end do
  !$omp end target
#ifdef FIXED
  !$omp target update from(edge)
#endif
  call mpi_irecv(ghost, 6, mpi_integer, other, 0, mpi_comm_world, requests(1), error)
  call mpi_isend(edge, 6, mpi_integer, other, 0, mpi_comm_world, requests(2), error) ! stale-on-host edge
  call mpi_waitall(2, requests, mpi_statuses_ignore, error)
#ifdef FIXED
  !$omp target update to(ghost)
#endif
  !$omp target map(to: ghost) map(from: seen)
  seen = ghost(2) ! stale-on-device ghost
  !$omp end target
  !$omp target data use_device_addr(edge, total)
  call mpi_allreduce(edge, total, 6, mpi_integer, mpi_sum, mpi_comm_world, error)
  !$omp end target data
  !$omp end target data
  if (seen == 10 * other + 2 .and. total(6) == 22) print '(a)', 'right'
  call mpi_finalize(error)
end program
