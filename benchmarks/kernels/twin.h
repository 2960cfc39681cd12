/* Launches a kernel through the CUDA driver: from the fat binary TWIN_CODE if there is one and the driver
 * takes it, or else from the PTX file TWIN_PTX. */

#pragma once

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

#include "launch.h"

static void *driver_function(const char *name) {
  static void *library;
  if (!library) library = dlopen("libcuda.so.1", RTLD_NOW);
  void *function = library ? dlsym(library, name) : NULL;
  if (!function) exit(fprintf(stderr, "no CUDA driver has %s\n", name) > 0);
  return function;
}

/* Calls a driver function. Its parameters have the types of the arguments. */
#define DRIVER(name, ...)                                                                          \
  do {                                                                                             \
    static int (*function)();                                                                      \
    if (!function) function = driver_function(#name);                                              \
    int status = function(__VA_ARGS__);                                                            \
    if (status) exit(fprintf(stderr, #name " failed with status %d\n", status) > 0);               \
  } while (0)

static struct {
  void *module, *stream, *function, *parameters[16];
  uint64_t values[16], result;
  size_t result_size;
  Extent grid, block;
  int multiprocessors;
} twin;

static void open_device(void) {
  enum { MULTIPROCESSOR_COUNT = 16, NON_BLOCKING = 1 };
  if (twin.module) return;
  int device;
  void *context;
  DRIVER(cuInit, 0);
  DRIVER(cuDeviceGet, &device, 0);
  DRIVER(cuDeviceGetAttribute, &twin.multiprocessors, MULTIPROCESSOR_COUNT, device);
  DRIVER(cuDevicePrimaryCtxRetain, &context, device);
  DRIVER(cuCtxSetCurrent, context);
  DRIVER(cuStreamCreate, &twin.stream, NON_BLOCKING);
#ifdef TWIN_CODE
  /* A driver older than the toolkit takes its machine code, and not its PTX. */
  static const _Alignas(16) unsigned char code[] = {
#embed TWIN_CODE
      , 0};
  int (*load)(void **, const void *, unsigned, void *, void *) = driver_function("cuModuleLoadDataEx");
  if (load(&twin.module, code, 0, NULL, NULL) == 0) return;
#endif
  static const char ptx[] = {
#embed TWIN_PTX
      , 0};
  DRIVER(cuModuleLoadDataEx, &twin.module, ptx, 0, NULL, NULL);
}

/* As many blocks of 256 threads as the device holds at once. */
static inline Extent resident_blocks(void) {
  open_device();
  return LINE(twin.multiprocessors * 8);
}

static void start_kernel(void) {
  DRIVER(cuLaunchKernel, twin.function, twin.grid.x, twin.grid.y, twin.grid.z, twin.block.x,
         twin.block.y, twin.block.z, 0, twin.stream, twin.parameters, NULL);
}

/* Does what one target region on resident data does. */
static inline void run_again(void) {
  char result[64] = {0};
  if (twin.result) DRIVER(cuMemcpyHtoDAsync_v2, twin.result, result, twin.result_size, twin.stream);
  start_kernel();
  if (twin.result) DRIVER(cuMemcpyDtoHAsync_v2, result, twin.result, twin.result_size, twin.stream);
  DRIVER(cuStreamSynchronize, twin.stream);
}

/* Launches between two events on an idle stream, as Warpline's profiler does. */
static inline void print_kernel_time(void) {
  void *events[2];
  float milliseconds;
  for (int i = 0; i < 2; i++) DRIVER(cuEventCreate, &events[i], 0);
  DRIVER(cuEventRecord, events[0], twin.stream);
  start_kernel();
  DRIVER(cuEventRecord, events[1], twin.stream);
  DRIVER(cuStreamSynchronize, twin.stream);
  DRIVER(cuEventElapsedTime, &milliseconds, events[0], events[1]);
  printf("kernel %.9f\n", milliseconds * 1e-3);
}

static void launch(const char *name, Extent grid, Extent block, Argument *arguments) {
  uint64_t *values = twin.values;
  open_device();
  twin.grid = grid;
  twin.block = block;
  DRIVER(cuModuleGetFunction, &twin.function, twin.module, name);
  for (int i = 0; arguments[i].host; i++) {
    twin.parameters[i] = &values[i];
    if (!arguments[i].size) {
      memcpy(&values[i], arguments[i].host, arguments[i].value_size);
      continue;
    }
    DRIVER(cuMemAlloc_v2, &values[i], arguments[i].size);
    DRIVER(cuMemcpyHtoDAsync_v2, values[i], arguments[i].host, arguments[i].size, twin.stream);
    if (arguments[i].result_size) twin.result = values[i], twin.result_size = arguments[i].result_size;
  }
  start_kernel();
  for (int i = 0; arguments[i].host; i++)
    if (arguments[i].size)
      DRIVER(cuMemcpyDtoHAsync_v2, arguments[i].host, values[i], arguments[i].size, twin.stream);
  DRIVER(cuStreamSynchronize, twin.stream);
}
