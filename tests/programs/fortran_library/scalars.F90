! The numeric intrinsics, complex and character in a kernel, against the host's.
! levels: -O0
! devices: sim
#include "parts/journal.inc"

module routines
  use journals
  use ieee_arithmetic
  implicit none
contains
  subroutine compute(book, n)
    type(journal) :: book
    integer :: n
    call numbers(book, n * 0.3, n * (-7.7d0), n)
    call complex_numbers(book, cmplx(0.25 * n, -0.5), cmplx(n, 2, 8), n)
    call characters(book, '  a stitch in  ', n)
  end subroutine

  subroutine numbers(book, x, y, n)
    type(journal) :: book
    real :: x
    real(8) :: y
    integer :: n
    KEEP(mod(y, 2d0) + modulo(y, 2d0) + modulo(x, -0.25) + mod(-x, 0.25))
    KEEP(mod(-7, n) + 10 * modulo(-7, n) + nint(y) + floor(y) + ceiling(x) + nint(x, 8))
    KEEP(aint(y) + anint(y) + sign(x, -1.) + dim(x, 0.5) + dprod(x, x))
    KEEP(x**n + y**(-n) + x**int(n, 8) + n**n + x**x)
    KEEP(exponent(y) + fraction(y) + exponent(x) + fraction(x) + exponent(0 * x))
    KEEP(spacing(x))
    KEEP(spacing(y))
    KEEP(spacing(0 * y))
    KEEP(rrspacing(x) + rrspacing(y) / 1d9)
    KEEP(scale(x, n) + set_exponent(y, -n))
    KEEP(nearest(x, -1.) - x)
    KEEP(nearest(y, 1.) - y)
    KEEP(asin(x) + acos(x) + atan2(x, 2.) + sinh(x) + tanh(y) + asinh(y) + acosh(-y) + atanh(x))
    KEEP(erf(x) + erfc(x) + gamma(x) + log_gamma(-y) + hypot(x, 2.) + log10(x))
    KEEP(erfc_scaled(x))
    KEEP(erfc_scaled(-y * 5))
    KEEP(erfc_scaled(y / 10))
    KEEP(sind(x) + cosd(y) + atand(x) + cospi(x) + sinpi(y))
    KEEP(bessel_j0(x) + bessel_y1(-y) + bessel_jn(n, -y))
    KEEP(bessel_jn(1, n, -y))
    KEEP(bessel_yn(0, n, x))
    KEEP(popcnt(n) + leadz(n) + trailz(n) + ishftc(n, -1, 4) + ibits(n, 1, 2) + dshiftl(n, n, 31))
    KEEP(selected_int_kind(n) + 10 * selected_real_kind(3 * n))
    KEEP_TEST(ieee_is_nan(sqrt(y)) .and. ieee_is_finite(x) .and. isnan(log(y)))
  end subroutine

  subroutine complex_numbers(book, w, z, n)
    type(journal) :: book
    complex :: w
    complex(8) :: z
    integer :: n
    KEEP_COMPLEX(w * w / (w + 1) + conjg(z) / z + abs(w) + abs(z))
    KEEP_COMPLEX(w**n + z**(-n) + w**int(n, 8) + z**int(n, 8))
    KEEP_COMPLEX(w**w + z**0.5d0)
    KEEP_COMPLEX(sqrt(w) + exp(w) + log(z) + sin(w) + cos(z) + tanh(w) + acos(z))
  end subroutine

  subroutine characters(book, text, n)
    type(journal) :: book
    character(*) :: text
    integer :: n
    character(n + 2) :: words(n)
    character(:), allocatable :: grown
    KEEP_TEXT(trim(text) // '|' // adjustl(text) // adjustr(text) // repeat(text(3:5), n))
    KEEP(len_trim(text) + 100 * index(text, 'it') + 10000 * index(text, 't', .true.))
    KEEP(scan(text, 'hc') + 100 * verify(text, ' a') + 10000 * verify(text, ' n', .true.))
    KEEP_TEST(text < '  b' .and. text == trim(text) .and. lge(text, ''))
    words = 'to'
    words(2) = text(3:)
    words(3:) = [text(5:7)]
    KEEP_TEXT(words(1) // words(2) // words(3) // max(words(1), text) // minval(words))
    KEEP(len_trim(words) + index(words, 't') + maxloc(words, 1) + findloc(words, 'sti', 1))
    grown = text(:n)
    grown = grown // achar(60 + n)
    KEEP_TEXT(grown)
    select case (words(3))
    case ('a':'r')
      KEEP(1)
    case ('sti')
      KEEP(2)
    end select
  end subroutine
end module

#include "parts/main.inc"
