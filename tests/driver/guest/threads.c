// Hosts that care which thread does what. THREADS_GRANTED limits how many the system lets the driver start.
#include "host.h"
#include <dlfcn.h>
#include <errno.h>

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument) {
    static atomic_int asked;
    const char *granted = getenv("THREADS_GRANTED");
    if (granted && asked++ >= atoi(granted))
        return EAGAIN;
    return ((typeof(pthread_create) *)dlsym(RTLD_NEXT, "pthread_create"))(thread, attributes, start, argument);
}

enum { ITEMS = 1 << 17 };
static cl_ulong words[1 + ITEMS] = {2};
static pthread_t main_thread;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int calls;

static void count(cl_event event, cl_int status, void *turn) {
    pthread_mutex_lock(&mutex);
    REQUIRE(calls++ == (long)turn);
    pthread_mutex_unlock(&mutex);
}

static void native_kernel(void *unused) {
    REQUIRE(!pthread_equal(pthread_self(), main_thread));
}

static void free_svm(cl_command_queue queue, cl_uint count, void **pointers, void *unused) {
    native_kernel(unused);
}

static void hold_lock(void) {
    cl_kernel kernel = build(INCREMENT, words);
    cl_event gate = clCreateUserEvent(context, NULL);
    pthread_mutex_lock(&mutex);
    OK(clSetEventCallback(launch(kernel, 4), CL_COMPLETE, count, (void *)0));
    OK(clSetEventCallback(gate, CL_COMPLETE, count, (void *)1));
    OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    OK(clSetEventCallback(launch(kernel, ITEMS), CL_RUNNING, count, (void *)2));
    OK(clSetEventCallback(launch(kernel, 4), CL_COMPLETE, count, (void *)3));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    pthread_mutex_unlock(&mutex);
    while (calls < 4)
        usleep(100);
}

static void call_host(void) {
    for (int round = 0; round < 20; round++) {
        OK(clEnqueueNativeKernel(queue, native_kernel, NULL, 0, 0, NULL, NULL, 0, NULL, NULL));
        OK(clEnqueueSVMFree(queue, 1, (void *[]){words}, free_svm, NULL, 0, NULL, NULL));
        OK(clFinish(queue));
    }
}

static cl_kernel brief_so_far(void) {
    cl_kernel kernel = build(LOOP, words);
    for (int round = 0; round < 20; round++)
        OK(await(launch(kernel, 1)));
    return kernel;
}

static void turn_endless(void) {
    cl_kernel kernel = brief_so_far();
    words[0] = -1;
    launch(kernel, 1);
    OK(clFlush(queue));
}

static void stay_away(void) {
    launch(brief_so_far(), 1);
    while (((volatile cl_ulong *)words)[1] < 21)
        usleep(100);
}

static void never_wait(void) {
    cl_kernel kernel = build(LOOP, words);
    for (long round = 0; round < 6; round++) {
        size_t items = round < 2 ? ITEMS : 1;
        cl_event done = launch(kernel, items);
        OK(clSetEventCallback(done, CL_COMPLETE, count, (void *)round));
        OK(clFlush(queue));
        while (calls <= round)
            usleep(100);
        poll_until_complete(launch(kernel, items));
    }
    REQUIRE(words[1] == 12 && words[ITEMS] == 4);
}

int main(int argc, char **argv) {
    main_thread = pthread_self();
    set_up();
    if (!strcmp(argv[1], "hold-lock")) hold_lock();
    else if (!strcmp(argv[1], "call-host")) call_host();
    else if (!strcmp(argv[1], "turn-endless")) turn_endless();
    else if (!strcmp(argv[1], "stay-away")) stay_away();
    else if (!strcmp(argv[1], "never-wait")) never_wait();
    else return 2;
}
