int wide(void);
#pragma omp declare variant(wide) match(device = {kind(gpu)})
int width(void);

void count(int *total) {
#pragma omp for
  for (int i = 0; i < width(); i++) { // error: a function that has variants cannot be called here
    total[i] = width();
  }
#pragma omp atomic
  *total += width(); // error: a function that has variants cannot be called here
}
