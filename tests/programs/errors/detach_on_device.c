// A GPU runs each task at once, so nothing there could wait for an event.
#include <omp.h>

int main(int count, char **) {
#pragma omp target map(count)
  {
    omp_event_handle_t event;
#pragma omp task detach(event) shared(count) // error: `detach` cannot run on a GPU
    count++;
    omp_fulfill_event(event);
  }
}
