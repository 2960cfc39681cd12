// What a class lacks is reported at the clause that needs it, also in a template's instance.
struct Plain {
  int value;
};

struct Unique {
  Unique() {}
  Unique(const Unique &) = delete;
  void operator=(const Unique &) = delete;
};

template <class T> void combine(T total) {
#pragma omp parallel reduction(^ : total) // error: `^` cannot reduce `total`
  total = 1;
}

void use(int n, Plain plain) {
  Unique one, several[2];
  combine(1);
  combine(1.5);
#pragma omp parallel num_threads(n) reduction(+ : plain) // error: no viable overloaded '+='
  plain.value++;
#pragma omp parallel firstprivate(n, one) // error: deleted constructor of 'Unique'
  n++;
#pragma omp parallel firstprivate(n, several) // error: deleted
  n++;
}
