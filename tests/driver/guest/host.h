// What the hosts in this folder share. Each takes the name of a case, and exits with 0 if the driver has behaved.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)))
#define OK(call) REQUIRE((call) == CL_SUCCESS)

// p[0] is the number of rounds, and each work-item counts its launches behind it.
#define LOOP \
    "kernel void k(global ulong *p) {" \
    "    ulong x = 3;" \
    "    for (ulong i = 0; i < *p; i++) x = x * x + i;" \
    "    p[1 + get_global_id(0)] += 1 + (x == 1234567);" \
    "}"
#define INCREMENT "kernel void k(global ulong *p) { p[1 + get_global_id(0)] += 1; }"

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static inline cl_command_queue new_queue(void) {
    return clCreateCommandQueueWithProperties(context, device, NULL, NULL);
}

static inline void set_up(void) {
    cl_platform_id platform;
    // It ends a case that hangs.
    alarm(300);
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = new_queue();
}

static inline cl_kernel build(const char *source, void *argument) {
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    OK(clReleaseProgram(program));
    OK(clSetKernelArgSVMPointer(kernel, 0, argument));
    return kernel;
}

static inline cl_event launch(cl_kernel kernel, size_t items) {
    cl_event event;
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, &event));
    return event;
}

static inline cl_int await(cl_event event) {
    cl_int code = clWaitForEvents(1, &event);
    OK(clReleaseEvent(event));
    return code;
}

static inline void poll_until_complete(cl_event event) {
    for (cl_int status = CL_QUEUED; status != CL_COMPLETE; usleep(100))
        OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    OK(clReleaseEvent(event));
}
