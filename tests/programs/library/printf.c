// `printf` formats on the device as on the host.
// output: -7 4000000000 18446744073709551615 ff|  2.50|1e+10|text|x|%
// output: second line
// output: host
#include <stdio.h>

int main(void) {
  char word[] = "text";
#pragma omp target
  {
    printf("%d %u %zu %x|%6.2f|%g|%s|%c|%%\n", -7, 4000000000u, (size_t)-1, 255, 2.5f, 1e10, word, 'x');
    printf("second line\n");
  }
  printf("host\n");
}
