! Runs `compute` on the host and on the device, and compares their journals.
program main
  use routines
  type(journal) :: host, device
  integer :: n
  n = 3 + command_argument_count()
  call compute(host, n)
  !$omp target map(device)
  call compute(device, n)
  !$omp end target
  call compare(host, device)
end program
