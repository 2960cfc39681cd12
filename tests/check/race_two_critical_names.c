// Critical sections with different names do not exclude each other.
#include <omp.h>

int main(void) {
  int balance = 0;
#pragma omp target parallel num_threads(2) map(tofrom : balance)
  {
    int amount = omp_get_thread_num() ? 5 : -5;
#ifdef FIXED
#define withdrawals deposits
#endif
    if (amount > 0) {
#pragma omp critical(deposits)
      balance += amount;
    } else {
#pragma omp critical(withdrawals)
      balance += amount; // error: data-race balance
    }
  }
  return balance != 0;
}
