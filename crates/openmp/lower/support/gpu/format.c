/* C's formatted output, written into memory. It behaves as glibc does, with UTF-8 for wide characters.
 *
 * Everything large is out of line, so that a kernel holds one copy. */

#include "format.h"

/* Text that does not fit is still counted. */
typedef struct {
  char *text;
  size_t room, length;
} Sink;

enum { FLAG_LEFT = 1, FLAG_PLUS = 2, FLAG_SPACE = 4, FLAG_ALTERNATE = 8, FLAG_ZEROS = 16 };

/* A position counts the arguments from 1. These stand for the next argument, and for none. */
enum { NEXT_ARGUMENT = 0, NO_ARGUMENT = -1 };

enum ArgumentClass { INTEGER_ARGUMENT, DOUBLE_ARGUMENT, EXTENDED_ARGUMENT };

typedef struct {
  int position, width_position, precision_position;
  uint32_t flags;
  /* The precision is negative if there is none. */
  int64_t width, precision;
  /* The size of an integer. */
  int bits;
  bool is_long, is_extended;
  char letter;
} Conversion;

static bool is_decimal_digit(char letter) { return letter >= '0' && letter <= '9'; }

NOINLINE static int read_number(const char **at) {
  int64_t number = 0;
  for (; is_decimal_digit(**at); ++*at) number = MIN(number * 10 + (**at - '0'), INT32_MAX);
  return number;
}

/* position: number '$' | nothing */
NOINLINE static int read_position(const char **at) {
  const char *after = *at;
  int number = read_number(&after);
  if (!number || *after != '$') return NEXT_ARGUMENT;
  *at = after + 1;
  return number;
}

static uint32_t flag_of(char letter) {
  return letter == '-'   ? FLAG_LEFT
         : letter == '+' ? FLAG_PLUS
         : letter == ' ' ? FLAG_SPACE
         : letter == '#' ? FLAG_ALTERNATE
         : letter == '0' ? FLAG_ZEROS
                         : 0;
}

/* conversion: '%' position flag* amount ('.' amount)? size letter
 * amount: '*' position | number
 * `at` follows the '%'. Returns the end. */
NOINLINE static const char *read_conversion(const char *at, Conversion *c) {
  *c = (Conversion){read_position(&at), NO_ARGUMENT, NO_ARGUMENT, .precision = -1, .bits = 32};
  for (; flag_of(*at) || *at == '\'' || *at == 'I'; at++) c->flags |= flag_of(*at);
  if (*at == '*') at++, c->width_position = read_position(&at);
  else c->width = read_number(&at);
  if (*at == '.' && at[1] == '*') at += 2, c->precision_position = read_position(&at);
  else if (*at == '.') at++, c->precision = read_number(&at);
  for (;; at++) {
    if (*at == 'h') c->bits /= 2;
    else if (*at == 'l') c->is_extended = c->is_long, c->is_long = true, c->bits = 64;
    else if (*at == 'L' || *at == 'q') c->is_extended = true, c->bits = 64;
    else if (*at == 'j' || *at == 'z' || *at == 't') c->bits = 64;
    else break;
  }
  if (*at == 'w') {
    bool is_fast = *++at == 'f';
    at += is_fast;
    c->bits = read_number(&at);
    if (is_fast && c->bits > 8) c->bits = 64;
  }
  c->bits = MIN(MAX(c->bits, 8), 64);
  c->letter = *at;
  if (*at == 'C' || *at == 'S') c->letter += 'a' - 'A', c->is_long = true;
  return at + (*at != 0);
}

static enum ArgumentClass class_of(const Conversion *c) {
  char small = c->letter | 32;
  if (small != 'a' && (small < 'e' || small > 'g')) return INTEGER_ARGUMENT;
  return c->is_extended ? EXTENDED_ARGUMENT : DOUBLE_ARGUMENT;
}

/* `va_arg`, which gives the argument's address. */
NOINLINE static const uint64_t *next_argument(ArgumentList *list, enum ArgumentClass class) {
  bool is_integer = class == INTEGER_ARGUMENT;
  uint32_t *offset = is_integer ? &list->integer_offset : &list->vector_offset;
  const char *argument = list->registers + *offset;
  if (class != EXTENDED_ARGUMENT && *offset < (is_integer ? INTEGERS_END : VECTORS_END)) {
    *offset += is_integer ? 8 : 16;
  } else {
    size_t size = class == EXTENDED_ARGUMENT ? 16 : 8;
    argument = list->stack + (-(uintptr_t)list->stack & (size - 1));
    list->stack = argument + size;
  }
  return (const uint64_t *)argument;
}

typedef struct {
  const char *format;
  ArgumentList first, rest;
} Arguments;

/* An argument at a position lies after those before it, whose classes only their conversions tell. */
NOINLINE static const uint64_t *argument_at(Arguments *all, int position, enum ArgumentClass class) {
  if (position != NEXT_ARGUMENT) all->rest = all->first;
  for (int earlier = 1; earlier < position; earlier++) {
    enum ArgumentClass skipped = INTEGER_ARGUMENT;
    Conversion other;
    for (const char *at = all->format; *at;) {
      if (*at++ != '%') continue;
      at = read_conversion(at, &other);
      if (other.position == earlier) skipped = class_of(&other);
    }
    next_argument(&all->rest, skipped);
  }
  return next_argument(&all->rest, class);
}

NOINLINE static void put_repeated(Sink *sink, char letter, int64_t count) {
  for (; count > 0 && sink->length < sink->room; count--) sink->text[sink->length++] = letter;
  sink->length += MAX(count, 0);
}

static void put_letter(Sink *sink, char letter) { put_repeated(sink, letter, 1); }

/* Writes what precedes the `length` letters of a value: spaces, a prefix of up to four letters, the first in
 * its lowest byte, and zeros. Returns the number of spaces that must follow them. */
NOINLINE static int64_t open_field(Sink *sink, const Conversion *c, uint32_t prefix, int64_t length,
                                   bool takes_zeros) {
  int64_t padding = c->width - length - (39 - __builtin_clzg(prefix, 32)) / 8;
  if (c->flags & FLAG_LEFT) takes_zeros = false;
  else if (!takes_zeros || !(c->flags & FLAG_ZEROS)) put_repeated(sink, ' ', padding), padding = 0;
  for (; prefix; prefix >>= 8) put_letter(sink, prefix);
  if (!takes_zeros) return padding;
  put_repeated(sink, '0', padding);
  return 0;
}

static uint32_t sign_prefix(const Conversion *c, bool is_negative) {
  return is_negative ? '-' : c->flags & FLAG_PLUS ? '+' : c->flags & FLAG_SPACE ? ' ' : 0;
}

static uint32_t with_base_prefix(uint32_t sign, char letter) {
  return sign | ('0' | letter << 8) << (sign ? 8 : 0);
}

/* A letter in the case of the conversion's. */
static char in_case(const Conversion *c, char small) { return small ^ (c->letter & 32 ? 0 : 32); }

static char digit_letter(const Conversion *c, uint32_t digit) {
  return digit < 10 ? '0' + digit : in_case(c, 'a' + digit - 10);
}

NOINLINE static int count_digits(uint64_t value, uint32_t base) {
  int count = 0;
  for (; value; value /= base) count++;
  return count;
}

/* Writes `count` digits, from the last. */
NOINLINE static void put_digits(Sink *sink, const Conversion *c, uint64_t value, uint32_t base,
                                int64_t count) {
  put_repeated(sink, '0', count);
  for (size_t at = sink->length; value && count--; value /= base)
    if (--at < sink->room) sink->text[at] = digit_letter(c, value % base);
}

static void put_integer(Sink *sink, const Conversion *c, uint64_t value) {
  char small = c->letter | 32;
  bool is_pointer = small == 'p', is_signed = small == 'd' || small == 'i';
  int unused = is_pointer ? 0 : 64 - c->bits;
  bool is_negative = is_signed && (int64_t)(value << unused) < 0;
  value = (is_negative ? -value : value) << unused >> unused;
  uint32_t base = small == 'b' ? 2 : small == 'o' ? 8 : small == 'x' || is_pointer ? 16 : 10;
  uint32_t prefix = is_signed || is_pointer ? sign_prefix(c, is_negative) : 0;
  int64_t digits = count_digits(value, base), least = c->precision < 0 ? 1 : c->precision;
  if (is_pointer || c->flags & FLAG_ALTERNATE) {
    if (base == 8) digits++;
    else if (base != 10 && value) prefix = with_base_prefix(prefix, is_pointer ? 'x' : c->letter);
  }
  digits = MAX(digits, least);
  int64_t after = open_field(sink, c, prefix, digits, c->precision < 0);
  put_digits(sink, c, value, base, digits);
  put_repeated(sink, ' ', after);
}

/* Writes at most `most` bytes of whole characters, which are `count`, or else end in a zero. */
NOINLINE static void put_characters(Sink *sink, const void *text, bool is_wide, size_t count,
                                    size_t most) {
  for (size_t i = 0; most && i < count; i++) {
    uint32_t code = is_wide ? ((const uint32_t *)text)[i] : ((const uint8_t *)text)[i];
    uint32_t more = is_wide ? (code >= 0x80) + (code >= 0x800) + (code >= 0x10000) : 0;
    if ((!code && count == SIZE_MAX) || more >= most) return;
    most -= more + 1;
    put_letter(sink, (more ? 0xff80 >> more : 0) | code >> 6 * more);
    while (more--) put_letter(sink, 0x80 | (code >> 6 * more & 63));
  }
}

NOINLINE static void put_string(Sink *sink, const Conversion *c, const void *text, bool is_wide,
                                size_t count, size_t most) {
  Sink counter = {};
  put_characters(&counter, text, is_wide, count, most);
  int64_t after = open_field(sink, c, 0, counter.length, false);
  put_characters(sink, text, is_wide, count, most);
  put_repeated(sink, ' ', after);
}

/* A number whose magnitude is digits * 2^exponent. */
typedef struct {
  uint64_t digits;
  int exponent;
  uint32_t sign;
} Binary;

static int exponent_length(int exponent, int least) {
  return 2 + MAX(count_digits(__builtin_abs(exponent), 10), least);
}

static void put_exponent(Sink *sink, const Conversion *c, char letter, int exponent, int length) {
  put_letter(sink, in_case(c, letter));
  put_letter(sink, exponent < 0 ? '-' : '+');
  put_digits(sink, c, __builtin_abs(exponent), 10, length - 2);
}

static void put_hexadecimal(Sink *sink, const Conversion *c, Binary x) {
  int places = c->is_extended ? 15 : 13, exponent = x.digits ? x.exponent + 4 * places : 0;
  if (c->precision < 0) {
    for (; places && !(x.digits & 15); places--) x.digits >>= 4;
  } else if (c->precision < places) {
    int dropped = 4 * (places - c->precision);
    uint64_t rest = x.digits << (64 - dropped);
    x.digits >>= dropped, places = c->precision;
    x.digits += (rest | (x.digits & 1)) > 1ul << 63;
    if (x.digits >> 4 * places > 15) x.digits >>= 4, exponent += 4;
  }
  int64_t shown = MAX(c->precision, places), tail = exponent_length(exponent, 1);
  bool has_point = shown || c->flags & FLAG_ALTERNATE;
  uint32_t prefix = with_base_prefix(x.sign, in_case(c, 'x'));
  int64_t after = open_field(sink, c, prefix, 1 + has_point + shown + tail, true);
  put_digits(sink, c, x.digits >> 4 * places, 16, 1);
  put_repeated(sink, '.', has_point);
  put_digits(sink, c, x.digits, 16, places);
  put_repeated(sink, '0', shown - places);
  put_exponent(sink, c, 'p', exponent, tail);
  put_repeated(sink, ' ', after);
}

enum { LIMB_DIGITS = 9, LIMB = 1000000000, LIMBS_OF_DOUBLE = 90 };

/* An exact decimal number, lowest limb first, of which `scale` digits follow the point. */
typedef struct {
  uint32_t *limbs;
  int count, scale;
} Decimal;

NOINLINE static uint32_t small_power(uint32_t base, int exponent) {
  uint32_t power = 1;
  while (exponent--) power *= base;
  return power;
}

/* Multiplies the limbs from `first` up, and adds to them. */
NOINLINE static void multiply_add(Decimal *x, int first, uint32_t factor, uint64_t carry) {
  for (int i = first; i < x->count || carry; i++, carry /= LIMB) {
    if (i == x->count) x->limbs[x->count++] = 0;
    carry += (uint64_t)x->limbs[i] * factor;
    x->limbs[i] = carry % LIMB;
  }
}

/* The digit that counts 10^power. */
NOINLINE static uint32_t digit_at(const Decimal *x, int64_t power) {
  if (power < -x->scale || power + x->scale >= x->count * LIMB_DIGITS) return 0;
  uint32_t index = power + x->scale;
  return x->limbs[index / LIMB_DIGITS] / small_power(10, index % LIMB_DIGITS) % 10;
}

static int leading_power(const Decimal *x) {
  if (!x->count) return 0;
  return (x->count - 1) * LIMB_DIGITS + count_digits(x->limbs[x->count - 1], 10) - 1 - x->scale;
}

/* Rounds to the nearest multiple of 10^power, and a tie to the even one. Lower digits then mean nothing. */
static void round_at(Decimal *x, int64_t power) {
  uint32_t next = digit_at(x, power - 1);
  bool goes_up = next > 5 || (next == 5 && digit_at(x, power) & 1);
  for (int64_t lower = power - 2; next == 5 && !goes_up && lower >= -x->scale; lower--)
    goes_up = digit_at(x, lower);
  uint32_t index = power + x->scale;
  if (goes_up) multiply_add(x, index / LIMB_DIGITS, 1, small_power(10, index % LIMB_DIGITS));
}

static void put_decimal(Sink *sink, const Conversion *c, uint32_t sign, Decimal *x) {
  char style = c->letter | 32;
  int64_t places = c->precision < 0 ? 6 : c->precision;
  if (style == 'g') places = MAX(places - 1, 0);
  round_at(x, (style == 'f' ? 0 : leading_power(x)) - places);
  int leading = leading_power(x);
  bool is_fixed = style == 'f' || (style == 'g' && leading >= -4 && leading <= places);
  int unit = is_fixed ? 0 : leading, first = MAX(leading, unit);
  if (style == 'g') {
    places -= leading - unit;
    while (places && !(c->flags & FLAG_ALTERNATE) && !digit_at(x, unit - places)) places--;
  }
  bool has_point = places || c->flags & FLAG_ALTERNATE;
  int tail = is_fixed ? 0 : exponent_length(unit, 2);
  int64_t after = open_field(sink, c, sign, first - unit + 1 + has_point + places + tail, true);
  for (int64_t power = first; power >= unit - places; power--) {
    put_letter(sink, '0' + digit_at(x, power));
    put_repeated(sink, '.', power == unit && has_point);
  }
  if (tail) put_exponent(sink, c, 'e', unit, tail);
  put_repeated(sink, ' ', after);
}

NOINLINE static void put_real(Sink *sink, const Conversion *c, const uint64_t *bits) {
  bool is_extended = c->is_extended;
  uint32_t top = is_extended ? *(const uint16_t *)(bits + 1) : bits[0] >> 52;
  uint32_t most = is_extended ? 0x7fff : 0x7ff, biased = top & most;
  uint64_t fraction = bits[0] & (is_extended ? INT64_MAX : (1ul << 52) - 1);
  Binary x = {is_extended ? bits[0] : fraction | (uint64_t)(biased != 0) << 52,
              MAX(biased, 1) - most / 2 - (is_extended ? 63 : 52), sign_prefix(c, top > most)};
  if (biased == most) {
    int64_t after = open_field(sink, c, x.sign, 3, false);
    for (const char *at = fraction ? "nan" : "inf"; *at; at++) put_letter(sink, in_case(c, *at));
    put_repeated(sink, ' ', after);
    return;
  }
  if ((c->letter | 32) == 'a') return put_hexadecimal(sink, c, x);

  /* Dividing by 2 is multiplying by 5 and moving the point. */
  int zeros = __builtin_ctzg(x.digits, 0), exponent = x.digits ? x.exponent + zeros : 0;
  int steps = __builtin_abs(exponent), needed = (20 + 7 * steps / 10) / LIMB_DIGITS + 3;
  uint32_t limbs[LIMBS_OF_DOUBLE];
  Decimal exact = {limbs, 0, exponent < 0 ? steps : 0};
  if (needed > LIMBS_OF_DOUBLE) exact.limbs = allocate_for_printing(needed * sizeof *limbs);
  multiply_add(&exact, 0, 1, x.digits >> zeros);
  for (; steps > 0; steps -= 13)
    multiply_add(&exact, 0, small_power(exponent < 0 ? 5 : 2, MIN(steps, 13)), 0);
  put_decimal(sink, c, x.sign, &exact);
  if (needed > LIMBS_OF_DOUBLE) __gpu_free(exact.limbs);
}

static void store_count(void *to, int bits, uint64_t count) {
  for (uint8_t *byte = to; bits > 0; bits -= 8, count >>= 8) *byte++ = count;
}

/* Returns whether the letter is known. */
static bool put_conversion(Sink *sink, Conversion *c, Arguments *all, bool may_have_reals) {
  if (c->width_position != NO_ARGUMENT)
    c->width = (int)*argument_at(all, c->width_position, INTEGER_ARGUMENT);
  if (c->width < 0) c->width = -c->width, c->flags |= FLAG_LEFT;
  if (c->precision_position != NO_ARGUMENT)
    c->precision = (int)*argument_at(all, c->precision_position, INTEGER_ARGUMENT);
  if (c->letter == '%') return put_letter(sink, '%'), true;
  if (c->letter == 'm') __gpu_fail("a format has `%m`, but a GPU has no `errno`", "", 0);
  enum ArgumentClass class = class_of(c);
  bool is_known = class != INTEGER_ARGUMENT;
  for (const char *at = "diuoxXbBpcsn"; *at; at++) is_known |= *at == c->letter;
  if (!is_known) return false;

  const uint64_t *argument = argument_at(all, c->position, class);
  size_t most = c->precision < 0 ? SIZE_MAX : (size_t)c->precision;
  if (class != INTEGER_ARGUMENT) {
    if (may_have_reals) put_real(sink, c, argument);
  } else if (c->letter == 'c') {
    put_string(sink, c, argument, c->is_long, 1, SIZE_MAX);
  } else if (c->letter == 's' && *argument) {
    put_string(sink, c, (const void *)*argument, c->is_long, SIZE_MAX, most);
  } else if (c->letter == 's' || (c->letter == 'p' && !*argument)) {
    const char *text = c->letter == 'p' ? "(nil)" : most >= 6 ? "(null)" : "";
    put_string(sink, c, text, false, SIZE_MAX, SIZE_MAX);
  } else if (c->letter == 'n') {
    store_count((void *)*argument, c->bits, sink->length);
  } else {
    put_integer(sink, c, *argument);
  }
  return true;
}

NOINLINE int __format_text(char *text, size_t room, const char *format, const ArgumentList *list,
                           bool may_have_reals) {
  Sink sink = {text, room, 0};
  Arguments all = {format, *list, *list};
  for (const char *at = format; *at;) {
    Conversion c;
    const char *end = *at == '%' ? read_conversion(at + 1, &c) : at + 1;
    if (*at != '%' || !put_conversion(&sink, &c, &all, may_have_reals))
      put_characters(&sink, at, false, end - at, SIZE_MAX);
    at = end;
  }
  if (room) text[MIN(sink.length, room - 1)] = 0;
  return sink.length > INT32_MAX ? -1 : (int)sink.length;
}
