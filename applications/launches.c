// Stands between OpenCV and the loader, and counts the launches that succeed.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

long launches;

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                              const size_t *global, const size_t *local, cl_uint count, const cl_event *waits,
                              cl_event *event) {
    __typeof__(clEnqueueNDRangeKernel) *enqueue = dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), __func__);
    cl_int status = enqueue(queue, kernel, dimensions, offset, global, local, count, waits, event);
    launches += status == CL_SUCCESS;
    return status;
}
