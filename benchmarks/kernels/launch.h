/* How a program describes the launch of its twin's kernel, for twin.h and opencl.h. */

#pragma once

#include <stddef.h>

typedef struct {
  unsigned x, y, z;
} Extent;

/* A value, or with a `size` an array that is copied to the device and back. */
typedef struct {
  void *host;
  size_t size, value_size, result_size;
} Argument;

#define VALUE(variable) {&(variable), 0, sizeof(variable)}
#define ARRAY(pointer, count) {(void *)(pointer), (size_t)(count) * sizeof *(pointer), 0}
/* An array whose first element is a reduction's variable, which OpenMP copies both ways in every run. */
#define RESULT(pointer, count) {(pointer), (size_t)(count) * sizeof *(pointer), 0, sizeof *(pointer)}
#define LINE(x) ((Extent){x, 1, 1})
#define BLOCKS(count, threads) (((count) + (threads) - 1) / (threads))
#define LAUNCH(name, grid, block, ...)                                                             \
  launch(name, grid, block, (Argument[]){__VA_ARGS__, {NULL, 0, 0}})
