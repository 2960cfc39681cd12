#pragma omp declare target
static int counter = 100;
extern int table[4];
#pragma omp end declare target

static int next(void) { return counter += table[3]; }
int other_next(void) { return next(); }
