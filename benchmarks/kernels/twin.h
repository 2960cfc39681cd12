/* Launches a kernel of the PTX file TWIN_PTX through the CUDA driver. */

#pragma once

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

typedef struct {
  unsigned x, y, z;
} Extent;

/* A value, or with a `size` an array that is copied to the device and back. */
typedef struct {
  void *host;
  size_t size, value_size;
} Argument;

#define VALUE(variable) {&(variable), 0, sizeof(variable)}
#define ARRAY(pointer, count) {(void *)(pointer), (size_t)(count) * sizeof *(pointer), 0}
#define LINE(x) ((Extent){x, 1, 1})
#define BLOCKS(count, threads) (((count) + (threads) - 1) / (threads))
#define LAUNCH(name, grid, block, ...)                                                             \
  launch(name, grid, block, (Argument[]){__VA_ARGS__, {NULL, 0, 0}})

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
  uint64_t values[16];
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

static void launch_again(void) {
  DRIVER(cuLaunchKernel, twin.function, twin.grid.x, twin.grid.y, twin.grid.z, twin.block.x,
         twin.block.y, twin.block.z, 0, twin.stream, twin.parameters, NULL);
  DRIVER(cuStreamSynchronize, twin.stream);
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
  }
  launch_again();
  for (int i = 0; arguments[i].host; i++)
    if (arguments[i].size)
      DRIVER(cuMemcpyDtoHAsync_v2, arguments[i].host, values[i], arguments[i].size, twin.stream);
  DRIVER(cuStreamSynchronize, twin.stream);
}
