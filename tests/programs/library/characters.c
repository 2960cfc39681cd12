// <ctype.h> on the device agrees with the host's, through glibc's macros and as functions.
// flags: -fno-builtin
// generic: no
#include "check.h"
#include <ctype.h>

#define CLASSES(X)                                                                                 \
  X(isalnum) X(isalpha) X(isblank) X(iscntrl) X(isdigit) X(isgraph) X(islower) X(isprint)          \
  X(ispunct) X(isspace) X(isupper) X(isxdigit)
#define ADD_BITS(name) bits = bits << 2 | !name(c) << 1 | !(name)(c);

typedef struct { int bits, cases[4]; } Answers;

static Answers classify(int c) {
  int bits = 0;
  CLASSES(ADD_BITS)
  return (Answers){bits, {toupper(c), tolower(c), (toupper)(c), (tolower)(c)}};
}

int main(void) {
  Answers actual[257];
#pragma omp target parallel for map(from : actual)
  for (int c = EOF; c < 256; c++) actual[c - EOF] = classify(c);
  for (int c = EOF; c < 256; c++) {
    Answers expected = classify(c);
    CHECK(memcmp(&actual[c - EOF], &expected, sizeof expected) == 0);
  }
}
