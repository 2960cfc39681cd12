// A device function can hand the host a constant, and name globals that only the host has.
// output: hello 1
// output: literal 2
#include "check.h"

#pragma omp requires reverse_offload

static int lines;

static void say(const char *text) {
  int length = strlen(text);
#pragma omp target device(ancestor : 1) map(always, to : text[:length + 1]) map(lines)
  fprintf(stdout, "%s %d\n", text, ++lines);
}

int main(void) {
  const char *greeting = "hello";
#pragma omp target map(to : greeting[:6])
  say(greeting), say("literal");
  CHECK_EQUAL(lines, 2);
}
