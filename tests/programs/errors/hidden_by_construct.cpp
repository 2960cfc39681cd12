// What would silently mean something else inside a construct is refused.
struct Logged { Logged(const char * = __builtin_FUNCTION()); };
struct Aggregate { const char *function = __builtin_FUNCTION(); };

void names() {
#pragma omp parallel
  {
    new Logged[2]; // error: takes its function's name by default
    Aggregate made[2] = {}; // error: takes its function's name by default
  }
}

void conditional(int last) {
#pragma omp parallel for lastprivate(conditional : last)
  for (int i = 0; i < 8; i++) {
#pragma omp target map(from : last)
    last = i; // error: cannot assign a conditional `lastprivate`
  }
}

struct Counted { static int count; };
struct Other { static int count; };
template <class T, class U> void aliases() {
#pragma omp parallel private(T::count)
  T::count = U::count; // error: may be `T::count`
}
template void aliases<Counted, Counted>();
template void aliases<Counted, Other>();

void through_an_element(Counted *all) {
#pragma omp parallel reduction(+ : Counted::count)
  all[1].count++; // error: may be `Counted::count`
}

struct Sum { long value; };
#pragma omp declare reduction(add : Sum : omp_out.value += omp_in.value) initializer(omp_priv = omp_orig)
void original(Sum sum) {
#pragma omp teams
#pragma omp loop reduction(add : sum) // error: needs this reduction on `teams` too
  for (int i = 0; i < 8; i++) sum.value++;
}
