/* The editing of integers and reals. Where the standard leaves a choice, it is that of Flang's runtime. */

#include "writing.h"

int snprintf(char *text, size_t room, const char *format, ...);

/* Writes the blanks before `length` letters. If they do not fit, it writes stars and gives false. */
static bool open_field(Statement *own, int width, int length) {
  bool fits = width <= 0 || length <= width;
  return put_letters(own, fits ? ' ' : '*', fits ? width - length : width), fits;
}

NOINLINE static int count_digits(uint64_t value, unsigned base) {
  int count = 0;
  for (; value; value /= base) count++;
  return count;
}

NOINLINE static void put_digits(Statement *own, uint64_t value, unsigned base, int count) {
  put_letters(own, '0', count);
  for (char *at = own->text + own->record + own->column; value; value /= base)
    *--at = value % base + (value % base < 10 ? '0' : 'A' - 10);
}

static char sign_of(const Statement *own, bool is_negative) { return is_negative ? '-' : own->shows_plus ? '+' : 0; }

NOINLINE static int put_integer(Statement *own, Edit edit, int64_t value, int bytes, bool writes) {
  unsigned base = edit.letter == 'B' ? 2 : edit.letter == 'O' ? 8 : edit.letter == 'Z' ? 16 : 10;
  uint64_t magnitude = base != 10 ? (uint64_t)value & UINT64_MAX >> (64 - 8 * bytes) : value < 0 ? -(uint64_t)value : (uint64_t)value;
  int count = MAX(count_digits(magnitude, base), edit.digits < 0 || edit.letter == 'G' ? 1 : edit.digits);
  char sign = base == 10 && count ? sign_of(own, value < 0) : 0;
  if (writes && open_field(own, count ? edit.width : MAX(edit.width, 1), count + !!sign))
    put_letters(own, sign, !!sign), put_digits(own, magnitude, base, count);
  return count + !!sign;
}

/* A double has at most this many digits that are not zeros. */
enum { MOST_DIGITS = 770, SHORT_DIGITS = 40 };

/* The magnitude is 0.DIGITS times ten to the `exponent`. Zeros follow the `count` digits. */
typedef struct {
  char *digits;
  int count, exponent;
  char buffer[SHORT_DIGITS + 10];
} Decimal;

static void release(Decimal *x) {
  if (x->digits != x->buffer) free(x->digits);
  x->digits = x->buffer;
}

/* To `count` significant digits, of which there is at least one. */
NOINLINE static void round_to(Decimal *x, double magnitude, int count) {
  release(x);
  x->count = count = MIN(count, MOST_DIGITS);
  if (count > SHORT_DIGITS) x->digits = allocate_bytes(nullptr, count + 10, NOWHERE);
  snprintf(x->digits, count + 10, "%#.*e", count - 1, magnitude);
  int exponent = 0;
  for (const char *digit = x->digits + count + 3; *digit; digit++) exponent = 10 * exponent + *digit - '0';
  x->exponent = magnitude == 0 ? 0 : (x->digits[count + 2] == '-' ? -exponent : exponent) + 1;
  for (int i = 1; i < count; i++) x->digits[i] = x->digits[i + 1];
}

/* To `places` digits after the point, once it is multiplied by ten to the `scale`. */
static void round_to_places(Decimal *x, double magnitude, int places, int scale) {
  round_to(x, magnitude, SHORT_DIGITS);
  int count = x->exponent + scale + places;
  if (count > 0) {
    round_to(x, magnitude, count);
  } else {
    bool is_half = x->digits[0] == '5';
    for (int i = 1; i < x->count; i++) is_half &= x->digits[i] == '0';
    x->count = count == 0 && x->digits[0] >= '5' && !is_half;
    x->digits[0] = '1', x->exponent++;
  }
  x->exponent = magnitude == 0 || !x->count ? 0 : x->exponent + scale;
}

/* To the fewest digits that are read back as the same number. */
NOINLINE static void round_shortest(Decimal *x, double magnitude, bool is_single) {
  round_to(x, magnitude, SHORT_DIGITS);
  uint64_t bits = is_single ? __builtin_bit_cast(uint32_t, (float)magnitude) : __builtin_bit_cast(uint64_t, magnitude);
  uint64_t unit = 1ul << (is_single ? 23 : 52), significand = bits < unit ? bits : bits % unit + unit;
  int64_t leading = 0, low = 0, high = 0;
  int count = 0;
  while (magnitude != 0 && low == high) {
    leading = 10 * leading + x->digits[count++] - '0';
    /* In units of the last digit that is kept: what is dropped, and the distances to the neighbours' middles. */
    double rest = 0;
    for (int i = SHORT_DIGITS; i-- > count;) rest = (rest + (x->digits[i] - '0')) / 10;
    double above = (leading + rest) / significand / 2, below = significand == unit && bits > unit ? above / 2 : above;
    low = leading + (int64_t)__builtin_floor(rest - below), high = leading + (int64_t)__builtin_ceil(rest + above) - 1;
    high = MAX(high, low);
  }
  int64_t chosen = low == high ? 0 : (low + high + 1) / 2;
  x->count = MAX(count_digits(chosen, 10), 1), x->exponent += count ? x->count - count : 0;
  for (int i = x->count; i--; chosen /= 10) x->digits[i] = '0' + chosen % 10;
  while (x->count > 1 && x->digits[x->count - 1] == '0') x->count--;
}

/* How a real is laid out. `before` digits precede the point, and `zeros` follow it before the others do. */
typedef struct {
  int before, zeros, after;
  /* The exponent is left out if it has no digits. */
  char letter;
  int exponent, exponent_digits;
  /* Blanks after the number, within its field. */
  int blanks;
} Layout;

static Layout fixed_layout(const Decimal *x, int places) {
  int zeros = MIN(MAX(-x->exponent, 0), places);
  return (Layout){MAX(x->exponent, 0), zeros, places - zeros, .letter = 0};
}

/* Gives false if the exponent has too many digits. */
static bool add_exponent(Layout *layout, Edit edit, int exponent) {
  int needed = MAX(count_digits(__builtin_abs(exponent), 10), 1), wanted = edit.exponent_digits;
  bool is_minimal = wanted == 0 || (wanted < 0 && edit.letter == 'G' && edit.width == 0);
  layout->exponent = exponent, layout->exponent_digits = is_minimal ? needed : wanted > 0 ? wanted : MAX(needed, 2);
  layout->letter = wanted < 0 && needed > 2 && !is_minimal && edit.letter != '*' ? 0 : edit.letter == 'D' ? 'D' : 'E';
  return needed <= layout->exponent_digits;
}

static bool lay_out_with_exponent(Layout *layout, Decimal *x, Edit edit, double magnitude, int scale) {
  int places = MAX(edit.digits, 0);
  if (edit.variety == 'N') {
    round_to(x, magnitude, SHORT_DIGITS);
    round_to(x, magnitude, places + (magnitude == 0 ? 1 : (x->exponent + 2999) % 3 + 1));
    scale = magnitude == 0 ? 1 : (x->exponent + 2999) % 3 + 1;
  } else if (edit.variety == 'S') {
    round_to(x, magnitude, places + (scale = 1));
  } else {
    if (scale <= -places || scale > places + 1) return false;
    round_to(x, magnitude, scale > 0 ? places + 1 : places + scale);
    places -= MAX(scale - 1, 0);
  }
  *layout = (Layout){MAX(scale, 0), MAX(-scale, 0), places - MAX(-scale, 0), .letter = 0};
  return add_exponent(layout, edit, magnitude == 0 ? 0 : x->exponent - scale);
}

/* List-directed output and G0 show the fewest digits. */
static Layout shortest_layout(Decimal *x, Edit edit, double magnitude, bool is_single) {
  int most = is_single ? 6 : 15, before = edit.letter == '*';
  round_to(x, magnitude, edit.letter == '*' ? 1 : most);
  bool is_fixed = x->exponent >= 0 && x->exponent <= most;
  round_shortest(x, magnitude, is_single);
  if (is_fixed) return fixed_layout(x, magnitude == 0 ? 0 : MAX(x->count - x->exponent, 0));
  Layout layout = {before, .after = x->count - before};
  add_exponent(&layout, edit, x->exponent - before);
  return layout;
}

static bool lay_out(Layout *layout, Decimal *x, Edit edit, double magnitude, bool is_single, int scale) {
  if (edit.digits < 0) return *layout = shortest_layout(x, edit, magnitude, is_single), true;
  if (edit.letter == 'F') {
    round_to_places(x, magnitude, edit.digits, scale);
    return *layout = fixed_layout(x, edit.digits), true;
  }
  if (edit.letter == 'G' && edit.digits) {
    round_to(x, magnitude, edit.digits);
    if (x->exponent >= 0 && x->exponent <= edit.digits) {
      *layout = fixed_layout(x, edit.digits - (magnitude == 0 ? 1 : x->exponent));
      layout->blanks = !edit.width ? 0 : edit.exponent_digits > 0 ? edit.exponent_digits + 2 : 4;
      return true;
    }
  }
  return lay_out_with_exponent(layout, x, edit, magnitude, scale);
}

static void put_significant(Statement *own, const Decimal *x, int first, int count) {
  int known = MIN(MAX(x->count - first, 0), count);
  put_text(own, x->digits + first, known), put_letters(own, '0', count - known);
}

static int put_special(Statement *own, Edit edit, double value, bool writes) {
  char sign = value != value ? 0 : sign_of(own, value < 0);
  if (writes && open_field(own, edit.width, 3 + !!sign))
    put_letters(own, sign, !!sign), put_text(own, value != value ? "NaN" : "Inf", 3);
  return 3 + !!sign;
}

NOINLINE static int put_real(Statement *own, Edit edit, double value, bool is_single, bool writes) {
  if (!__builtin_isfinite(value)) return put_special(own, edit, value, writes);
  Decimal x;
  Layout layout = {};
  x.digits = x.buffer;
  bool fits = lay_out(&layout, &x, edit, __builtin_fabs(value), is_single, own->scale);
  char sign = sign_of(own, __builtin_signbit(value));
  int tail = layout.exponent_digits ? !!layout.letter + 1 + layout.exponent_digits : 0;
  int length = !!sign + layout.before + 1 + layout.zeros + layout.after + tail + layout.blanks;
  bool has_zero = !layout.before && (length < edit.width || !(layout.zeros + layout.after));
  length += has_zero;
  if (writes && !fits) {
    put_letters(own, '*', MAX(edit.width, 1));
  } else if (writes && open_field(own, edit.width, length)) {
    put_letters(own, sign, !!sign), put_letters(own, '0', has_zero);
    put_significant(own, &x, 0, layout.before), put_letters(own, '.', 1);
    put_letters(own, '0', layout.zeros), put_significant(own, &x, layout.before, layout.after);
    if (tail) {
      put_letters(own, layout.letter, !!layout.letter), put_letters(own, layout.exponent < 0 ? '-' : '+', 1);
      put_digits(own, __builtin_abs(layout.exponent), 10, layout.exponent_digits);
    }
    put_letters(own, ' ', layout.blanks);
  }
  release(&x);
  return length;
}
