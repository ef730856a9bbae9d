// A host whose other thread collects garbage all the time, while this one builds, launches and waits.
#include "host.h"
#define GC_THREADS
#include <gc.h>

enum { ITEMS = 1 << 12 };
static cl_ulong words[1 + ITEMS] = {2000};
static atomic_int collections, is_over;

static void *collect(void *unused) {
    for (; !is_over; collections++) {
        GC_gcollect();
        usleep(200);
    }
    return unused;
}

int main(void) {
    pthread_t collector;
    set_up();
    GC_INIT();
    REQUIRE(!pthread_create(&collector, NULL, collect, NULL));
    cl_kernel slow = build(LOOP, words), brief = build(INCREMENT, words);
    cl_ulong launches = 0;
    for (int round = 0; round < 2; round++)
        for (int end = collections + 50; collections < end; launches++)
            OK(await(launch(round ? brief : slow, ITEMS)));
    is_over = 1;
    REQUIRE(!pthread_join(collector, NULL) && words[1] == launches);
}
