// Counts primes by trial division: uneven iterations in small dynamic chunks.

enum { LIMIT = 5000000, PRIMES = 348513 };

static int is_prime(unsigned number) {
  for (unsigned divisor = 2; divisor * divisor <= number; divisor++)
    if (number % divisor == 0) return 0;
  return 1;
}

int main(void) {
  int primes = 0;
#pragma omp parallel for schedule(dynamic, 8) reduction(+ : primes)
  for (unsigned number = 2; number < LIMIT; number++) primes += is_prime(number);
  return primes != PRIMES;
}
