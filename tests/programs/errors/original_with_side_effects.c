// Each team combines this straight into the original, which a later team's initialiser would read.
struct sum { long value; };
#pragma omp declare reduction(add : struct sum : (omp_out.value += omp_in.value, omp_in.value = 0)) initializer(omp_priv = omp_orig)

int main(void) {
  struct sum sum = {0};
#pragma omp target teams distribute parallel for reduction(add : sum) // error: `omp_orig` is not supported across teams
  for (int i = 0; i < 8; i++) sum.value++;
}
