// Only one thread could tell this assignment, and the schedule forbids that.
void assign(int *place);

int main(void) {
  int last = 0;
#pragma omp parallel for lastprivate(conditional : last) schedule(static, 1) // error: code that is out of sight
  for (int i = 0; i < 8; i++) assign(&last);
  return last;
}
