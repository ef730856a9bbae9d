// Is preloaded into a program, and appends a line for each of its launches to the file $CRANECL_BENCH_RECORD: the
// kernel's name, and its nanoseconds or "failed". A program that asks for a GPU gets the CPU.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define LOADER(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

// Events are read in batches, so that the program's launches stay as close together as they were.
enum { BATCH = 1024 };

struct launch {
    struct launch *next;
    cl_event event;
    char kernel[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct launch *oldest, **end_of_list = &oldest;
static unsigned long launches;
static __typeof__(clEnqueueNDRangeKernel) *enqueue;

static bool has_ended(cl_event event) {
    cl_int status = CL_COMPLETE;
    clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    return status <= CL_COMPLETE;
}

static void write_line(FILE *file, const struct launch *launch) {
    cl_ulong start, end;
    if (clWaitForEvents(1, &launch->event) ||
        clGetEventProfilingInfo(launch->event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL) ||
        clGetEventProfilingInfo(launch->event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL))
        fprintf(file, "%s failed\n", launch->kernel);
    else
        fprintf(file, "%s %llu\n", launch->kernel, (unsigned long long)(end - start));
}

// It may wait only at the exit, because a launch can depend on something that the program has yet to do.
static void write_launches(bool waits) {
    FILE *file = NULL;
    pthread_mutex_lock(&lock);
    while (oldest && (waits || has_ended(oldest->event))) {
        if (!file) {
            if (!(file = fopen(getenv("CRANECL_BENCH_RECORD"), "a"))) abort();
            // Whole lines, since the program may have several processes.
            setlinebuf(file);
        }
        struct launch *launch = oldest;
        if (!(oldest = launch->next)) end_of_list = &oldest;
        write_line(file, launch);
        clReleaseEvent(launch->event);
        free(launch);
    }
    if (file) fclose(file);
    pthread_mutex_unlock(&lock);
}

static void write_the_rest(void) { write_launches(true); }

// The driver is loaded by now, so this exit handler runs before its own.
static void start_recording(void) {
    enqueue = LOADER(clEnqueueNDRangeKernel);
    atexit(write_the_rest);
}

static void remember(cl_kernel kernel, cl_event event) {
    size_t size = 0;
    clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size);
    struct launch *launch = calloc(1, sizeof *launch + size + 1);
    if (!launch) abort();
    clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, launch->kernel, NULL);
    launch->event = event;

    pthread_mutex_lock(&lock);
    *end_of_list = launch;
    end_of_list = &launch->next;
    bool is_due = ++launches % BATCH == 0;
    pthread_mutex_unlock(&lock);
    if (is_due) write_launches(false);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                              const size_t *global, const size_t *local, cl_uint count, const cl_event *waits,
                              cl_event *wanted) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_recording);
    cl_event event;
    cl_int status = enqueue(queue, kernel, dimensions, offset, global, local, count, waits, &event);
    if (status != CL_SUCCESS) return status;
    if (wanted) {
        clRetainEvent(event);
        *wanted = event;
    }
    remember(kernel, event);
    return CL_SUCCESS;
}

cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event *waits, cl_event *wanted) {
    const size_t one = 1;
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, count, waits, wanted);
}

cl_int clReleaseCommandQueue(cl_command_queue queue) {
    write_launches(false);
    return LOADER(clReleaseCommandQueue)(queue);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_command_queue_properties flags,
                                      cl_int *status) {
    return LOADER(clCreateCommandQueue)(context, device, flags | CL_QUEUE_PROFILING_ENABLE, status);
}

// The other properties are hints, or for queues on the device.
cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_queue_properties *properties, cl_int *status) {
    while (properties && properties[0] && properties[0] != CL_QUEUE_PROPERTIES) properties += 2;
    return clCreateCommandQueue(context, device, properties && properties[0] ? properties[1] : 0, status);
}

static cl_device_type cpu_for_gpu(cl_device_type type) { return type == CL_DEVICE_TYPE_GPU ? CL_DEVICE_TYPE_CPU : type; }

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *devices,
                      cl_uint *count) {
    return LOADER(clGetDeviceIDs)(platform, cpu_for_gpu(type), room, devices, count);
}

cl_context clCreateContextFromType(const cl_context_properties *properties, cl_device_type type,
                                   void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *), void *data,
                                   cl_int *status) {
    return LOADER(clCreateContextFromType)(properties, cpu_for_gpu(type), notify, data, status);
}
