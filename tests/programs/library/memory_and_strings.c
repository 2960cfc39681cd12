// The heap, the string routines and the allocators on the device.
#include "check.h"

int main(void) {
  int wrong = 0;
  char greeting[16] = "hello";
#pragma omp target teams distribute parallel for reduction(+ : wrong)
  for (int i = 0; i < 40; i++) {
    char *text = malloc(32 + i);
    memset(text, 0, 32 + i);
    strcpy(text, greeting);
    memmove(text + 2, text, strlen(text) + 1);
    wrong += strcmp(text, "hehello") != 0 || memcmp(text, greeting, 2) != 0 || memcmp(text, greeting, 3) >= 0;
    free(text);
  }
  CHECK_EQUAL(wrong, 0);

  int sum = 0;
#pragma omp target teams num_teams(2) thread_limit(8) reduction(+ : sum)
  {
    int tile[8];
#pragma omp allocate(tile) allocator(omp_pteam_mem_alloc)
#pragma omp parallel for
    for (int i = 0; i < 8; i++) tile[i] = i + omp_get_team_num();
    for (int i = 0; i < 8; i++) sum += tile[i];
  }
  CHECK_EQUAL(sum, 64);
}
