// A scalar with no clause is firstprivate, under each kind of construct.
#ifdef FIXED
#define BACK(x) map(tofrom : x)
#define SUM(x) reduction(+ : x)
#else
#define BACK(x)
#define SUM(x)
#endif

int main(void) {
  int teams = 0, threads = 0, lanes = 0, atomic = 0, locked = 0, task = 0, chosen = 0, restored = 1;
  int other[1] = {0}, wrong = 0;
  double _Complex wide = 0;
#pragma omp target teams distribute SUM(teams)
  for (int i = 0; i < 20; i++)
    teams += i * i;
  wrong += teams != 2470; // error: stale-on-host teams

#pragma omp target teams distribute parallel for BACK(threads)
  for (int i = 0; i < 2000; i++)
    if (i == 1999)
      threads = 1;
  wrong += threads != 1; // error: stale-on-host threads

#pragma omp target BACK(lanes)
#pragma omp simd reduction(+ : lanes)
  for (int i = 0; i < 20; i++)
    lanes++;
  wrong += lanes != 20; // error: stale-on-host lanes

#pragma omp target teams distribute parallel for BACK(atomic)
  for (int i = 0; i < 2000; i++)
#pragma omp atomic
    atomic++;
  wrong += atomic != 2000; // error: stale-on-host atomic

#pragma omp target parallel num_threads(4) BACK(locked)
#pragma omp critical
  locked++;
  wrong += locked != 4; // error: stale-on-host locked

#pragma omp target BACK(task)
#pragma omp task shared(task)
  task = 1;
  wrong += task != 1; // error: stale-on-host task

#pragma omp target BACK(chosen)
  *(other[0] ? other : &chosen) = 1;
  wrong += chosen != 1; // error: stale-on-host chosen

#pragma omp target BACK(wide)
  wide = 1;
  wrong += __real__ wide != 1; // error: stale-on-host wide

#pragma omp target
  {
    restored++;
    other[0] = restored--;
  }
  return wrong + (restored != 1);
}
