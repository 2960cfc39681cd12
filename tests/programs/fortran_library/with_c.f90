! Fortran and C share one data environment and call each other in kernels. The routines of `omp_lib` work on both
! sides, with and without their interfaces, and a type's procedures for the host do not keep it off the device.
! files: parts/from_c.c
! levels: -O2
! devices: sim
! generic: no
module mixed
  use iso_c_binding
  implicit none
  interface
    integer(c_int) function is_on_device() bind(c)
      import
    end function
    subroutine halve_all(values, count) bind(c)
      import
      real(c_double) :: values(*)
      integer(c_int), value :: count
    end subroutine
  end interface
  type box
    real :: side = 2
  contains
    procedure :: area, save
  end type
contains
  real(c_double) function halved(x) bind(c)
    real(c_double), value :: x
    halved = x / 2
  end function

  real function area(self)
    class(box), intent(in) :: self
    area = self%side**2
  end function

  subroutine save(self, name)
    class(box), intent(in) :: self
    character(*) :: name
    open (10, file=name)
    write (10, *) self%side
  end subroutine

  real function doubled_area(any_box)
    class(box), intent(in) :: any_box
    doubled_area = 2 * any_box%area()
  end function
end module

subroutine without_interfaces
  integer, external :: omp_get_num_devices, omp_get_thread_num, omp_get_team_size
  logical, external :: omp_is_initial_device
  integer :: seen(4)
  if (omp_get_num_devices() < 1) error stop 1
  !$omp target parallel num_threads(4) map(from: seen)
  seen(omp_get_thread_num() + 1) = merge(0, omp_get_team_size(1), omp_is_initial_device())
  !$omp end target parallel
  if (any(seen /= 4)) error stop 2
end subroutine

program main
  use mixed
  use omp_lib
  implicit none
  real(c_double), target :: values(100), copy(100)
  real(c_double), pointer :: on_device(:)
  type(c_ptr) :: memory
  type(box) :: own
  character(20) :: text
  integer :: i, device, host
  integer(omp_allocator_handle_kind) :: allocator
  device = omp_get_default_device()
  host = omp_get_initial_device()
  values = [(i, i = 1, 100)]

  !$omp target data map(values)
  call halve_all(values, size(values))
  !$omp target teams distribute parallel do private(own)
  do i = 1, size(values)
    values(i) = values(i) + is_on_device() + doubled_area(own)
  end do
  if (omp_target_is_present(c_loc(values), device) == 0) error stop 3
  memory = omp_target_alloc(c_sizeof(values), device)
  if (omp_target_memcpy(memory, omp_get_mapped_ptr(c_loc(values), device), c_sizeof(values), 0_c_size_t, &
    0_c_size_t, device, device) /= 0) error stop 4
  !$omp end target data
  if (any(values /= [(i / 2d0 + 9, i = 1, 100)])) error stop 5

  call omp_set_affinity_format('host')
  !$omp target is_device_ptr(memory) private(on_device) map(from: text)
  call c_f_pointer(memory, on_device, [100])
  on_device = -on_device
  call omp_set_affinity_format('level %L')
  i = omp_capture_affinity(text, '')
  !$omp end target
  if (omp_target_memcpy(c_loc(copy), memory, c_sizeof(copy), 0_c_size_t, 0_c_size_t, host, device) /= 0) error stop 6
  if (any(copy /= -values) .or. text /= 'level 0') error stop 7
  i = omp_get_affinity_format(text)
  if (device /= host .and. text /= 'host') error stop 7
  call omp_target_free(memory, device)

  allocator = omp_init_allocator(omp_default_mem_space, 1, [omp_alloctrait(omp_atk_alignment, 256)])
  memory = omp_alloc(8_c_size_t, allocator)
  if (.not. c_associated(memory) .or. mod(transfer(memory, 0_8), 256_8) /= 0) error stop 8
  call omp_free(memory, allocator)
  call without_interfaces
end program
