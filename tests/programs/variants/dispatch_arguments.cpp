// `dispatch` adjusts a variant's arguments, and appends interop objects to them.
// devices: sim only
// not-cpu: it needs two devices, and their streams
// env: WARPLINE_SIM_DEVICES=2
#include "check.h"
#include <stdarg.h>

static int device_of(omp_interop_t object) {
  return omp_get_interop_int(object, omp_ipr_device_num, nullptr);
}

static bool has_stream(omp_interop_t object) {
  return omp_get_interop_ptr(object, omp_ipr_targetsync, nullptr) != nullptr;
}

static struct {
  const void *pointer, *reference;
  omp_interop_t first;
  int devices[2], default_device;
  bool streams[2];
} seen;

static int note(const void *pointer, double &reference, omp_interop_t first, omp_interop_t second) {
  seen = {pointer,
          &reference,
          first,
          {device_of(first), device_of(second)},
          omp_get_default_device(),
          {has_stream(first), has_stream(second)}};
  return 1;
}

#pragma omp declare variant(note) match(construct = {dispatch}) adjust_args(need_device_ptr : pointer) \
    adjust_args(need_device_addr : 2) append_args(interop(target), interop(target, targetsync))
static int use(const void *pointer, double &reference) { return 0; }

static int last_with_object(int count, omp_interop_t object, ...) {
  va_list rest;
  va_start(rest, object);
  int last = va_arg(rest, int);
  va_end(rest);
  return count + last + 100 * has_stream(object);
}

#pragma omp declare variant(last_with_object) match(construct = {dispatch}) append_args(interop(targetsync))
static int last(int count, ...) { return -count; }

static int same(int value) { return value; }

int main() {
  int data[4], result;
  double scale = 0;
#pragma omp target enter data map(alloc : data, scale) device(1)
  void *data_there = omp_get_mapped_ptr(data, 1), *scale_there = omp_get_mapped_ptr(&scale, 1);

#pragma omp dispatch device(1)
  result = use(data, scale);
  CHECK(result == 1 && seen.pointer == data_there && seen.reference == scale_there);
  CHECK(seen.devices[0] == 1 && seen.devices[1] == 1 && !seen.streams[0] && seen.streams[1]);
  CHECK_EQUAL(omp_get_default_device(), 0);

  // A sole object names the device.
  omp_interop_t object = omp_interop_none;
#pragma omp interop init(targetsync : object) device(1)
#pragma omp dispatch interop(object) is_device_ptr(data_there) has_device_addr(scale)
  use(data_there, scale);
  CHECK(seen.first == object && seen.devices[1] == 1 && seen.default_device == 1);
  CHECK(seen.pointer == data_there && seen.reference == &scale && has_stream(object));
#pragma omp interop destroy(object)

#pragma omp dispatch novariants(true)
  result = use(data, scale);
  CHECK_EQUAL(result, 0);
  CHECK_EQUAL(use(data, scale), 0);

#pragma omp dispatch
  result = last(1, 20);
  CHECK_EQUAL(result, 121);
  // Only the outermost call is dispatched.
#pragma omp dispatch
  result = same(last(1, 20));
  CHECK_EQUAL(result, -1);
}
