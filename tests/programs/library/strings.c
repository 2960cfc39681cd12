// The `mem*` and `str*` routines give on the device what they give on the host.
// flags: -fno-builtin
// generic: no
#include "check.h"

typedef struct {
  char text[5][24];
  long answers[13];
} Results;

static int sign(int x) { return (x > 0) - (x < 0); }
static long offset(const void *found, const char *text) { return found ? (const char *)found - text : -1; }

static void evaluate(const char *a, const char *b, size_t some, Results *out) {
  memset(out, '#', sizeof *out);
  strcat(strcpy(out->text[0], a), b);
  strncat(strcpy(out->text[1], a), b, some);
  strncpy(out->text[2], a, some);
  memmove((char *)memcpy(out->text[3], a, 8) + some, out->text[3], 8);
  memmove(out->text[4], (char *)memcpy(out->text[4], a, 8) + some, 8);
  long answers[13] = {
      strlen(a), strnlen(a, some), sign(strcmp(a, b)), sign(strncmp(a, b, some)), sign(memcmp(a, b, 8)),
      offset(strchr(a, *b), a), offset(strrchr(a, *b), a), offset(memchr(a, *b, some), a),
      offset(strstr(a, b), a), labs(*a - 100l), strspn(a, b), strcspn(a, b), offset(strpbrk(a, b), a)};
  memcpy(out->answers, answers, sizeof answers);
}

int main(void) {
  enum { WORDS = 6, CASES = WORDS * WORDS * 2 };
  const char words[WORDS][8] = {"", "banana", "ana", "band", "Ban", "\xe9t\xe9"};
  Results actual[CASES], expected;
#pragma omp target parallel for map(from : actual)
  for (int i = 0; i < CASES; i++)
    evaluate(words[i % WORDS], words[i / WORDS % WORDS], i < CASES / 2 ? 3 : 7, actual + i);
  for (int i = 0; i < CASES; i++) {
    evaluate(words[i % WORDS], words[i / WORDS % WORDS], i < CASES / 2 ? 3 : 7, &expected);
    CHECK(memcmp(actual + i, &expected, sizeof expected) == 0);
  }
}
