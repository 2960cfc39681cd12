/* Launches a kernel through OpenCL, from the source file that OPENCL_TWIN names. */

#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include "launch.h"

static struct {
  cl_command_queue queue;
  cl_kernel kernel;
  size_t all[3], group[3];
} twin;

static void check(cl_int status, const char *step) {
  if (status) exit(fprintf(stderr, "OpenCL cannot %s: status %d\n", step, status) > 0);
}

/* Does what one target region on resident data does. */
static void run_again(void) {
  check(clEnqueueNDRangeKernel(twin.queue, twin.kernel, 3, NULL, twin.all, twin.group, 0, NULL, NULL), "launch");
  check(clFinish(twin.queue), "wait");
}

static cl_context compile(const char *name) {
  static const char text[] = {
#embed OPENCL_TWIN
      , 0};
  cl_platform_id platform;
  cl_device_id device;
  cl_int status;
  check(clGetPlatformIDs(1, &platform, NULL), "find a platform");
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL), "find a CPU");
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check(status, "open the CPU");
  twin.queue = clCreateCommandQueue(context, device, 0, &status);
  check(status, "make a queue");
  cl_program program = clCreateProgramWithSource(context, 1, &(const char *){text}, NULL, NULL);
  check(clBuildProgram(program, 1, &device, "", NULL, NULL), "compile the kernel");
  twin.kernel = clCreateKernel(program, name, &status);
  check(status, "find the kernel");
  return context;
}

static void launch(const char *name, Extent grid, Extent block, Argument *arguments) {
  cl_context context = compile(name);
  cl_mem buffers[16];
  twin.group[0] = block.x, twin.group[1] = block.y, twin.group[2] = block.z;
  twin.all[0] = grid.x * block.x, twin.all[1] = grid.y * block.y, twin.all[2] = grid.z * block.z;
  for (int i = 0; arguments[i].host; i++) {
    Argument each = arguments[i];
    if (each.size) buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, each.size, each.host, NULL);
    check(each.size ? clSetKernelArg(twin.kernel, i, sizeof(cl_mem), &buffers[i])
                    : clSetKernelArg(twin.kernel, i, each.value_size, each.host),
          "pass an argument");
  }
  run_again();
  for (int i = 0; arguments[i].host; i++) {
    Argument each = arguments[i];
    if (each.size)
      check(clEnqueueReadBuffer(twin.queue, buffers[i], CL_TRUE, 0, each.size, each.host, 0, NULL, NULL), "copy");
  }
}
