// A task copies what a reference parameter refers to, and the variables of a template.
#ifdef FIXED
#define SHARED(...) shared(__VA_ARGS__)
#else
#define SHARED(...)
#endif

template <class T> static const T &larger(const T &one, const T &other) { return one < other ? other : one; }

template <class T> static T largest(const T *all, int count) {
  T most = 0;
#pragma omp task SHARED(most)
  for (int i = 0; i < count; i++)
    most = larger(most, all[i]); // error: lost-write most
#pragma omp taskwait
  return most;
}

static void find(bool &is_found) {
#pragma omp task SHARED(is_found)
  is_found = true; // error: lost-write is_found
#pragma omp taskwait
}

struct Counted {
  int *users;
  Counted(int *users) : users(users) { ++*users; }
  Counted(const Counted &other) : Counted(other.users) {}
  ~Counted() { --*users, users = nullptr; }
};

// An object is no scalar.
template <class T> static int users_of(T object) {
#pragma omp task
  (void)object.users;
#pragma omp taskwait
  return *object.users;
}

int main() {
  double all[] = {1, 3, 2}, most = 0;
  bool is_found = false;
  int users = 0;
#pragma omp target map(from : most)
  most = largest(all, 3);
  find(is_found);
  return most != 3 || !is_found || users_of(Counted(&users)) != 1;
}
