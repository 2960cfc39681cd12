// Standard output loses nothing and mixes nothing, however much one launch prints, even in one call.
// devices: sim
// levels: -O2
// generic: no
#include "check.h"
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LINES = 30000, LONG = 2500000 };

int main(void) {
  FILE *file = tmpfile();
  int original = dup(1);
  dup2(fileno(file), 1);
  char *text = calloc(LONG + 1, 1);
  memset(text, 'x', LONG);

#pragma omp target teams distribute parallel for
  for (int i = 0; i < LINES; i++) printf("line %d of a kernel that fills the ring: %.*f %s\n", i, 1, i / 2.0, i % 2 ? "odd" : "");
#pragma omp target map(to: text[:LONG + 1])
  {
    puts(text);
    fwrite("a\0b\n", 1, 4, stdout);
  }
  flockfile(stdout);
#pragma omp target
  printf("locked %s\n", (char *)0);
  funlockfile(stdout);
  printf("host\n");
  fflush(stdout);
  dup2(original, 1);

  rewind(file);
  static char seen[LINES];
  char *line = 0, expected[100];
  size_t room = 0;
  for (int count = 0, i; count < LINES; count++) {
    CHECK(getline(&line, &room, file) > 0 && sscanf(line, "line %d", &i) == 1 && !seen[i]++);
    sprintf(expected, "line %d of a kernel that fills the ring: %.1f %s\n", i, i / 2.0, i % 2 ? "odd" : "");
    CHECK(!strcmp(line, expected));
  }
  CHECK(getline(&line, &room, file) == LONG + 1 && !memcmp(line, text, LONG));
  CHECK(getline(&line, &room, file) == 4 && !memcmp(line, "a\0b\n", 4));
  CHECK(getline(&line, &room, file) > 0 && !strcmp(line, "locked (null)\n"));
  CHECK(getline(&line, &room, file) > 0 && !strcmp(line, "host\n"));
  CHECK(getline(&line, &room, file) < 0);
}
