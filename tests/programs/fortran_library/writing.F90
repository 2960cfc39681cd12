! `print` and `write` in a kernel give the host's text, and no two threads' lines mix.
! levels: -O1
! devices: sim
! generic: no
! output: the host starts
! output: point 3 1.5 -2.5E-03 (1.,2.) T
! output: 1 4 9
! output: no break: 7
! output: thread 2 of a kernel
! output: the host ends
! stderr: to standard error
#include "parts/journal.inc"

module routines
  use journals
  implicit none
  type point
    integer :: number
    real :: place(2)
  end type
contains
  subroutine compute(book, n)
    type(journal) :: book
    integer :: n, i, status
    character(150) :: lines(3)
    character(24) :: formats(9)
    real(8) :: x(5)
    x = [0d0, -n / 8d0, 99.96d0, 1d0 / n, 6.02214076d123]
    formats = [character(24) :: '(5F8.2)', '(5(F0.1,:,"|"))', '(5E11.3)', '(1P,5D12.4)', '(SP,5ES12.2E3)', &
      '(5EN12.1)', '(5G11.3)', '(*(G0,1X))', '(2Z17/(T3,G9.2))']
    do i = 1, size(formats)
      lines = ''
      write (lines, formats(i), iostat=status) x
      if (status == 0) KEEP_TEXT(trim(lines(1)) // trim(lines(2)))
      KEEP_TEST(status == 0)
    end do
    write (lines, *) x, real(x(:4)), 'a', 'b', cmplx(x(4), n), point(n, 2), int(n, 1), -huge(1_8)
    KEEP_TEXT(lines(1) // lines(2) // lines(3))
    write (lines(1), "(I4,I0,I6.4,I1,B8,O3,L2,A4,A1,TL9,'it''s',TR7,2Hok)") n, -n, n, 10, n, 8, n > 0, 'ab', 'cd'
    KEEP_TEXT(lines(1))
    write (lines(1), '(I3)', iostat=status) x(1) > 0, 'text'
    KEEP_TEST(status == 0)
  end subroutine
end module

program main
  use iso_fortran_env
  use routines
  type(journal) :: host, device
  integer :: n, i
  n = 3 + command_argument_count()
  call compute(host, n)
  print *, 'the host starts'
  !$omp target map(device)
  call compute(device, n)
  print *, 'point', point(n, [1.5, -0.0025]), (1., 2.), .true.
  print *, (i * i, i = 1, n)
  write (output_unit, '(a)', advance='no') 'no break: '
  write (*, '(i0)') n + 4
  flush (output_unit)
  write (error_unit, *) 'to standard error'
  !$omp parallel do
  do i = 1, 4
    print '(a, 1x, i0, 2a)', 'thread', i, ' of a', ' kernel'
  end do
  !$omp end target
  print *, 'the host ends'
  call compare(host, device)
end program
