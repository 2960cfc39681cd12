/* The integer conversions and arithmetic of <stdlib.h>, and copies of strings. None sets `errno`. */

#include <limits.h>
#include <stddef.h>

void *malloc(size_t size);
size_t strnlen(const char *text, size_t most);

enum { MOST_BASE = 36 };

static int digit_of(char character) {
  if (character >= '0' && character <= '9') return character - '0';
  return (character | 32) >= 'a' && (character | 32) <= 'z' ? (character | 32) - 'a' + 10 : MOST_BASE;
}

static bool has_prefix(const char *text, char letter, int base) {
  return text[0] == '0' && (text[1] | 32) == letter && digit_of(text[2]) < base;
}

/* A number that is out of range gives the nearest that is not. Only C23 takes the prefix `0b`. */
static unsigned long read_integer(const char *text, char **end, int base, bool is_signed, bool is_c23) {
  if (base < 0 || base == 1 || base > MOST_BASE) return 0;
  const char *at = text;
  while (*at == ' ' || (*at >= '\t' && *at <= '\r')) at++;
  bool is_negative = *at == '-', is_too_large = false;
  if (*at == '-' || *at == '+') at++;
  if ((base == 0 || base == 16) && has_prefix(at, 'x', 16)) at += 2, base = 16;
  else if (is_c23 && (base == 0 || base == 2) && has_prefix(at, 'b', 2)) at += 2, base = 2;
  else if (base == 0) base = *at == '0' ? 8 : 10;

  const char *first_digit = at;
  unsigned long size = 0;
  for (; digit_of(*at) < base; at++) {
    is_too_large |= __builtin_mul_overflow(size, (unsigned long)base, &size);
    is_too_large |= __builtin_add_overflow(size, (unsigned long)digit_of(*at), &size);
  }
  if (end) *end = (char *)(at == first_digit ? text : at);
  unsigned long most = is_signed ? (unsigned long)LONG_MAX + is_negative : ULONG_MAX;
  if (is_too_large || size > most) return most;
  return is_negative ? -size : size;
}

#define READER(T, name, is_signed)                                                                 \
  T name(const char *text, char **end, int base) {                                                 \
    return read_integer(text, end, base, is_signed, false);                                        \
  }                                                                                                \
  T __isoc23_##name(const char *text, char **end, int base) {                                      \
    return read_integer(text, end, base, is_signed, true);                                         \
  }

READER(long, strtol, true)
READER(long long, strtoll, true)
READER(unsigned long, strtoul, false)
READER(unsigned long long, strtoull, false)

#define DECIMAL_READER(T, name) \
  T name(const char *text) { return read_integer(text, nullptr, 10, true, false); }

DECIMAL_READER(int, atoi)
DECIMAL_READER(long, atol)
DECIMAL_READER(long long, atoll)

#define DIVIDER(T, name)                                                                           \
  struct name { T quotient, remainder; } name(T dividend, T divisor) {                             \
    return (struct name){dividend / divisor, dividend % divisor};                                  \
  }

DIVIDER(int, div)
DIVIDER(long, ldiv)
DIVIDER(long long, lldiv)

/* The host's numbers: 11, 10 and 10 bits of three steps of the C standard's sample generator. */
int rand_r(unsigned *state) {
  unsigned number = 0;
  for (int step = 0; step < 3; step++) {
    *state = *state * 1103515245 + 12345;
    number = number << 10 | (*state >> 16 & (step ? 1023 : 2047));
  }
  return number;
}

static char *copy_of(const char *text, size_t most) {
  size_t length = strnlen(text, most);
  char *copy = malloc(length + 1);
  if (!copy) return nullptr;
  copy[length] = 0;
  return __builtin_memcpy(copy, text, length);
}

char *strdup(const char *text) { return copy_of(text, -1); }
char *strndup(const char *text, size_t most) { return copy_of(text, most); }
