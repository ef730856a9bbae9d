// Computes y = 2 x + y on the first OpenCL device.
//
//     cc examples/saxpy.c -lOpenCL -o saxpy && cranecl run -- ./saxpy

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1000 };

static const char *source =
    "kernel void saxpy(float a, global const float *x, global float *y) {\n"
    "    size_t i = get_global_id(0);\n"
    "    y[i] += a * x[i];\n"
    "}\n";

#define CHECK(status) check(status, __LINE__)

static void check(cl_int status, int line) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s:%d: OpenCL error %d\n", __FILE__, line, status);
        exit(1);
    }
}

int main(void) {
    float a = 2, x[COUNT], y[COUNT];
    for (int i = 0; i < COUNT; i++) {
        x[i] = i;
        y[i] = 1;
    }

    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    char name[256];
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    CHECK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    CHECK(status);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    CHECK(status);

    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    CHECK(status);
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "saxpy", &status);
    CHECK(status);

    cl_mem x_buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof x, x, &status);
    CHECK(status);
    cl_mem y_buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof y, y, &status);
    CHECK(status);
    CHECK(clSetKernelArg(kernel, 0, sizeof a, &a));
    CHECK(clSetKernelArg(kernel, 1, sizeof x_buffer, &x_buffer));
    CHECK(clSetKernelArg(kernel, 2, sizeof y_buffer, &y_buffer));
    size_t items = COUNT;
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, y_buffer, CL_TRUE, 0, sizeof y, y, 0, NULL, NULL));

    CHECK(clReleaseMemObject(x_buffer));
    CHECK(clReleaseMemObject(y_buffer));
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseProgram(program));
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseContext(context));

    int wrong = 0;
    for (int i = 0; i < COUNT; i++) wrong |= y[i] != a * x[i] + 1;
    printf("%s on %s\n", wrong ? "wrong" : "right", name);
    return wrong;
}
