void on_device(int *data);
#pragma omp declare variant(on_device) match(construct = {dispatch}) adjust_args(need_device_ptr : dta) // error: `dta` is not a parameter of `fill`
void fill(int *data);
#pragma omp declare variant(on_device) match(device = {kind(any)}) adjust_args(need_device_ptr : data) // error: needs `match(construct={dispatch})`
void clear(int *data);

void run(int *data, void *object) {
#pragma omp dispatch interop(object) // error: that many objects in `append_args`
  fill(data);
#pragma omp dispatch // error: must be followed by a call
  data[0]++;
}
