// A thread runs its tasks one after another, but they are not in order for that.
#ifdef FIXED
#define IF_FIXED(...) __VA_ARGS__
#else
#define IF_FIXED(...)
#endif

static int fibonacci(int n) {
  int first, second;
  if (n < 2)
    return n;
#pragma omp task shared(first)
  first = fibonacci(n - 1);
#pragma omp task shared(second)
  second = fibonacci(n - 2);
#pragma omp taskwait
  return first + second;
}

int main(void) {
  int v = 1, early, a[32] = {0}, sum = 0, total = 0, count = 0;
#pragma omp target parallel num_threads(4) map(tofrom : v)
#pragma omp single
  {
#pragma omp task shared(v) IF_FIXED(depend(inout : v))
    v *= 3;
#pragma omp task shared(v) IF_FIXED(depend(inout : v))
    v += 2; // error: task-race v
  }

#pragma omp target map(from : early)
  {
    int local = 0;
#pragma omp task shared(local)
    local = 1;
#ifdef FIXED
#pragma omp taskwait
#endif
    early = local; // error: task-race local
#pragma omp taskwait
  }

#pragma omp target parallel num_threads(2) map(tofrom : sum)
#pragma omp single
#pragma omp taskloop grainsize(4) IF_FIXED(reduction(+ : sum))
  for (int i = 0; i < 32; i++)
    sum += i; // error: task-race sum

  // All of these are in order, or touch different data.
#pragma omp target parallel num_threads(4) map(tofrom : a, total, count)
  {
#pragma omp single
    {
      int locked = 0, atomic = 0;
#pragma omp taskgroup
      for (int i = 0; i < 32; i++) {
#pragma omp task shared(a, locked, atomic)
        {
          int own[2] = {i, 1};
#pragma omp task shared(own)
          own[i % 2] += own[1];
#pragma omp taskwait
          a[i] = own[0];
#pragma omp atomic
          atomic++;
        }
      }
      for (int i = 0; i < 4; i++) {
#pragma omp task shared(locked)
#pragma omp critical
        locked++;
      }
#pragma omp taskwait
#pragma omp task if (0) shared(total)
      total = locked + atomic + a[2];
#pragma omp task shared(total) depend(out : total)
      total += fibonacci(6);
#pragma omp taskwait depend(in : total)
      total++;
#pragma omp task shared(count)
      count = 1;
    }
#pragma omp masked
    count++;
  }
  return v != 5 || early != 1 || sum != 496 || total != 48 || count != 2;
}
