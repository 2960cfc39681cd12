// An interop object gives the device's context and a stream of its own.
// levels: -O2
#include "check.h"

int main(void) {
  omp_interop_t object = omp_interop_none;
  int code;
#pragma omp interop init(targetsync : object)
  if (wants_gpu()) {
    CHECK_EQUAL(omp_get_interop_int(object, omp_ipr_fr_id, &code), omp_ifr_cuda_driver);
    CHECK(!strcmp(omp_get_interop_str(object, omp_ipr_vendor_name, NULL), "nvidia"));
    CHECK(omp_get_interop_ptr(object, omp_ipr_targetsync, &code) && code == omp_irc_success);
    CHECK(!omp_get_interop_int(object, omp_ipr_device_context, &code) && code == omp_irc_type_ptr);
    CHECK(!omp_get_interop_ptr(object, 0, &code) && code == omp_irc_out_of_range);
    CHECK(!strcmp(omp_get_interop_type_desc(object, omp_ipr_targetsync), "CUstream"));
  }
#pragma omp interop use(object)
#pragma omp interop destroy(object)
  CHECK(object == omp_interop_none);
  CHECK(!omp_get_interop_int(object, omp_ipr_fr_id, &code) && code == omp_irc_empty);
}
