// A host for sanitizers and Valgrind. It is correct, and relies on each kind of order that OpenCL promises. With an
// argument it touches the memory of a transfer too early.
#include "host.h"

enum { SMALL = 64, LARGE = 3 << 20 };

static const char *PRIVATE_ARRAY = "kernel void k(global ulong *p) {"
                                   "    ulong a[5000];"
                                   "    for (int i = 0; i < 5000; i++) a[i] = i;"
                                   "    barrier(CLK_GLOBAL_MEM_FENCE);"
                                   "    p[1 + get_global_id(0)] += a[*p % 2 + 1];"
                                   "}";

static void check_and_free(char *bytes, size_t size) {
    REQUIRE(bytes[0] == 7 && bytes[size - 1] == 7);
    memset(bytes, 0, size);
    free(bytes);
}

static atomic_int calls;

static void on_read(cl_event event, cl_int status, void *bytes) {
    check_and_free(bytes, SMALL);
    calls++;
}

static void on_destruction(cl_mem buffer, void *bytes) {
    free(bytes);
    calls++;
}

static char *read_later(cl_command_queue queue, cl_mem buffer, size_t size, cl_event *event) {
    char *bytes = calloc(size, 1);
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, size, bytes, 0, NULL, event));
    return bytes;
}

static void transfer(size_t size) {
    cl_command_queue own = new_queue(), other = new_queue();
    cl_event gate = clCreateUserEvent(context, NULL), event;
    char *bytes = calloc(size, 1);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, bytes, NULL);
    OK(clEnqueueWriteBuffer(own, buffer, CL_FALSE, 0, size, bytes, 1, &gate, NULL));
    memset(bytes, 7, size);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(await(gate));
    OK(clFinish(own));
    check_and_free(bytes, size);

    bytes = read_later(own, buffer, size, &event);
    poll_until_complete(event);
    check_and_free(bytes, size);

    bytes = read_later(own, buffer, size, &event);
    OK(clEnqueueMarkerWithWaitList(other, 1, &event, NULL));
    OK(clFinish(other));
    check_and_free(bytes, size);
    OK(clReleaseEvent(event));

    bytes = read_later(own, buffer, SMALL, &event);
    OK(clSetEventCallback(event, CL_COMPLETE, on_read, bytes));
    OK(clReleaseEvent(event));

    bytes = calloc(size, 1);
    cl_mem borrowed = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, size, bytes, NULL);
    OK(clSetMemObjectDestructorCallback(borrowed, on_destruction, bytes));
    OK(clEnqueueCopyBuffer(own, buffer, borrowed, 0, 0, size, 0, NULL, NULL));
    OK(clReleaseMemObject(borrowed));

    bytes = clEnqueueMapBuffer(own, buffer, CL_TRUE, CL_MAP_WRITE, 0, size, 0, NULL, NULL, NULL);
    memset(bytes, 1, size);
    OK(clEnqueueUnmapMemObject(own, buffer, bytes, 0, NULL, NULL));
    OK(clEnqueueFillBuffer(own, buffer, "ab", 2, 0, size, 0, NULL, NULL));
    OK(clReleaseMemObject(buffer));

    cl_device_svm_capabilities svm;
    OK(clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof svm, &svm, NULL));
    cl_svm_mem_flags grain = svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0;
    bytes = clSVMAlloc(context, grain, size, 0);
    if (grain)
        memset(bytes, 2, size);
    OK(clEnqueueSVMFree(own, 1, (void *[]){bytes}, NULL, NULL, 0, NULL, NULL));
    OK(clFinish(own));
    OK(clReleaseCommandQueue(own));
    OK(clReleaseCommandQueue(other));
}

static void *work(void *source) {
    enum { ITEMS = 250 };
    cl_ulong *words = calloc(1 + ITEMS, sizeof *words);
    words[0] = 100;
    cl_kernel kernel = build(source, words);
    for (int round = 0; round < 3; round++)
        OK(await(launch(kernel, ITEMS)));
    REQUIRE(words[1] == 3 && words[ITEMS] == 3);
    OK(clReleaseKernel(kernel));
    free(words);
    transfer(SMALL);
    transfer(LARGE);
    return NULL;
}

static void race(size_t size) {
    cl_mem buffer = clCreateBuffer(context, 0, size, NULL, NULL);
    volatile char *bytes = read_later(queue, buffer, size, NULL);
    bytes[0] = 1;
    OK(clFinish(queue));
}

int main(int argc, char **argv) {
    pthread_t thread;
    set_up();
    if (argc > 1) {
        race(strcmp(argv[1], "small") ? LARGE : SMALL);
        return 0;
    }
    REQUIRE(!pthread_create(&thread, NULL, work, (void *)PRIVATE_ARRAY));
    work(LOOP);
    REQUIRE(!pthread_join(thread, NULL));
    while (calls < 8)
        usleep(100);
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
}
