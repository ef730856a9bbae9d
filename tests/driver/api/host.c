// A host that is linked to the loader, and does to the driver what real programs do. Its argument says what.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <fenv.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), _exit(1)))

enum { ITEMS = 1 << 18 };
static float values[ITEMS];
static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem buffer;

static void set_up(void) {
    const char *source = "kernel void k(global float *p) { p[get_global_id(0)] += 1.0f + 0x1p-30f; }";
    cl_platform_id platform;
    cl_device_id device;
    REQUIRE(!clGetPlatformIDs(1, &platform, NULL) && !clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    REQUIRE(!clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    kernel = clCreateKernel(program, "k", NULL);
    buffer = clCreateBuffer(context, 0, sizeof values, NULL, NULL);
    REQUIRE(!clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    REQUIRE(!clReleaseProgram(program) && !clReleaseContext(context));
}

static cl_event launch(void) {
    cl_event event;
    REQUIRE(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, NULL, 0, NULL, &event));
    return event;
}

// The sum is right only if the compiler and the kernel round to nearest. Polling leaves it to the driver's threads.
static void compute(int polls) {
    REQUIRE(!clEnqueueFillBuffer(queue, buffer, &(float){0x1p-30f}, sizeof(float), 0, sizeof values, 0, NULL, NULL));
    cl_event event = launch();
    for (cl_int status = CL_QUEUED; polls && status > CL_COMPLETE; usleep(100))
        REQUIRE(!clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    REQUIRE(!clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    for (int i = 0; i < ITEMS; i++)
        REQUIRE(values[i] == 1.0f);
}

static void compute_at_exit(void) {
    compute(0);
    REQUIRE(!clReleaseMemObject(buffer) && !clReleaseKernel(kernel) && !clReleaseCommandQueue(queue));
}

static void leave_with_42(int signal) {
    _exit(signal == SIGSEGV ? 42 : 1);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    const char *deed = argv[1];
    int rounding = strcmp(deed, "round-upward") ? FE_TONEAREST : FE_UPWARD;
    fesetround(rounding);
    if (!strcmp(deed, "handle-own-fault"))
        signal(SIGSEGV, leave_with_42);
    set_up();
    compute(0);
    compute(1);
    REQUIRE(fegetround() == rounding);

    if (strstr(deed, "fault")) {
        int *volatile nowhere = NULL;
        *nowhere = 1;
    } else if (!strcmp(deed, "fork")) {
        int status;
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            set_up();
        }
        compute(1);
        REQUIRE(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
    } else if (!strcmp(deed, "exit-with-work")) {
        for (int i = 0; i < 200; i++)
            launch();
    } else if (!strcmp(deed, "work-after-main")) {
        atexit(compute_at_exit);
    }
    return 0;
}
