// A `throw` that is not reached is harmless, whatever prepares its text. One that is ends the program.
// devices: sim
// not-cpu: an exception is thrown there as on the host
// status: 1
// output: not thrown
// output: about to throw
#include "check.h"
#include <array>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>

[[noreturn]] static void complain(const std::string &text) { throw std::logic_error(text); }

static int checked(int value) {
  if (value == 1) throw std::runtime_error("one: " + std::to_string(value));
  if (value == 2) complain("two: " + std::to_string(value));
  if (value == 3) {
    printf("about to throw\n");
    std::ostringstream text;
    text << "three: " << value;
    throw std::invalid_argument(text.str()); // stderr: an exception was thrown
  }
  try {
    if (value == 4) throw value;
  } catch (...) {
    throw;
  }
  return std::array{10, 20}.at(value % 2) + std::optional(value).value();
}

int main(int count, char **) {
  int results[4];
  for (int first : {4 + count, 2 + count}) {
#pragma omp target teams distribute parallel for map(from : results)
    for (int i = 0; i < 4; i++) results[i] = checked(first + 10 * i);
    CHECK(results[0] == 25 && results[3] == 55);
    puts("not thrown");
    fflush(stdout);
  }
}
