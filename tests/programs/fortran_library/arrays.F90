! The array intrinsics in a kernel, against the host's.
! levels: -O0
! devices: sim
#include "parts/journal.inc"

module routines
  use journals
  implicit none
contains
  subroutine compute(book, n)
    type(journal) :: book
    integer :: n, i, j
    real :: a(n, n + 1), b(0:n, 2)
    integer :: k(2 * n, -1:1)
    complex(8) :: z(n, n)
    do j = 1, n + 1
      do i = 1, n
        a(i, j) = modulo(7 * i + 5 * j, 6) - 1.5
      end do
    end do
    b = a(1, 2)
    b(1, :) = 4
    k = reshape([(modulo(5 * i, 7) - 2, i = 1, 6 * n)], shape(k))
    z = cmplx(a(:, :n), a(:, 2:), 8)
    call reductions(book, a, k(::2, :), z, n - 1)
    call locations(book, a, k(::2, :), n - 1)
    call rearrangements(book, a, k(::2, :), n - 1)
    call products(book, a, b, k(::2, :), z)
  end subroutine

  subroutine reductions(book, a, k, z, two)
    type(journal) :: book
    real :: a(:, :)
    integer :: k(:, :), two
    complex(8) :: z(:, :)
    KEEP(sum(a))
    KEEP(sum(a, mask=a > 0))
    KEEP(sum(a, two))
    KEEP(sum(k, 1, k > 0))
    KEEP(sum(int(k, 8), mask=two > 5))
    KEEP(product(dble(a(:, 1))))
    KEEP(product(k, two, k /= 0))
    KEEP_COMPLEX(sum(z))
    KEEP_COMPLEX(product(z, two))
    KEEP(maxval(a))
    KEEP(minval(k, mask=k > 100))
    KEEP(maxval(a(:, two:1)))
    KEEP(minval(a, two))
    KEEP(maxval(int(k, 2), 1))
    KEEP(norm2(a))
    KEEP(norm2(dble(a) * 1d200, two))
    KEEP(iall(k(:, 1) + 15))
    KEEP(iany(k, two))
    KEEP(iparity(k))
    KEEP(count(a > 0))
    KEEP(count(a > 0, two, 8))
    KEEP_TEST(any(a > 3))
    KEEP_TEST(all(a > -1, two))
    KEEP_TEST(any(k == 4, 1))
    KEEP_TEST(parity(k > 0))
    KEEP_TEST(parity(k > 0, two))
  end subroutine

  subroutine locations(book, a, k, two)
    type(journal) :: book
    real :: a(0:, 5:)
    integer :: k(:, :), two
    KEEP(maxloc(a))
    KEEP(minloc(a, back=two > 0))
    KEEP(minloc(k, mask=k > 100))
    KEEP(maxloc(k, two, k < 4, 8, .true.))
    KEEP(minloc(a(:, 6), 1))
    KEEP(findloc(k, 3))
    KEEP(findloc(a, 0.5d0, back=.true.))
    KEEP(findloc(k, 1, two))
    KEEP(findloc(a > 0, .true., 1))
    KEEP(lbound(a, two) + ubound(a, two) + size(a, two))
    KEEP_TEST(is_contiguous(k))
  end subroutine

  subroutine rearrangements(book, a, k, two)
    type(journal) :: book
    real :: a(:, :)
    integer :: k(:, :), two
    KEEP(transpose(a))
    KEEP(reshape(a, [two, 7], [9.], [2, 1]))
    KEEP(cshift(a(1, :), -5))
    KEEP(cshift(k, k(1, :), two - 1))
    KEEP(eoshift(k(:, 1), two))
    KEEP(eoshift(a, k(:, 2), a(:, 1), two))
    KEEP(pack(a, a > 0))
    KEEP(pack(k(:, 1), k(:, 1) > 0, [1, 2, 3, 4]))
    KEEP(unpack(a(1, :), k > 2, -1.))
    KEEP(spread(k(:, 1), two, 2))
    KEEP(spread(a(1, 1), 1, two))
    KEEP(transfer(a(:, 1), k(1, 1)))
    KEEP(transfer(k(:, 2), [0_2]))
    KEEP(transfer(k(:, 2), [0_1], two + 3))
  end subroutine

  subroutine products(book, a, b, k, z)
    type(journal) :: book
    real :: a(:, :), b(:, :)
    integer :: k(:, :)
    complex(8) :: z(:, :)
    KEEP(matmul(a, b))
    KEEP(matmul(k(:, 1), a))
    KEEP(matmul(transpose(a), k(1, :)))
    KEEP(matmul(transpose(k), k))
    KEEP_COMPLEX(matmul(z, z(:, 1)))
    KEEP_TEST(matmul(k > 2, k > 1))
    KEEP(dot_product(a(1, :), b(:, 2)))
    KEEP(dot_product(k(1, :), dble(a(:, 2))))
    KEEP_COMPLEX(dot_product(z(1, :), z(:, 2)))
    KEEP_TEST(dot_product(k(1, :) > 2, k(2, :) > 1))
  end subroutine
end module

#include "parts/main.inc"
