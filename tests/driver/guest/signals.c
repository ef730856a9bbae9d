// Hosts that change their signals after their first launch. The second argument says how a kernel then fails.
#include "host.h"

static const int FAULTS[] = {SIGSEGV, SIGFPE};
static struct sigaction found[NSIG];
static cl_ulong words[2];

// As Python's faulthandler does.
static void report_and_raise(int signal) {
    REQUIRE(write(1, "reported ", 9) == 9);
    sigaction(signal, &found[signal], NULL);
    raise(signal);
}

static void report_and_forward(int signal, siginfo_t *info, void *context) {
    REQUIRE(write(1, "reported ", 9) == 9);
    found[signal].sa_sigaction(signal, info, context);
}

static void leave_with_42(int signal) {
    _exit(42);
}

static void install(struct sigaction action) {
    for (int index = 0; index < 2; index++)
        sigaction(FAULTS[index], &action, &found[FAULTS[index]]);
}

int main(int argc, char **argv) {
    const char *change = argv[1], *failure = argv[2];
    sigset_t mask, left;
    signal(SIGSEGV, leave_with_42);
    set_up();
    cl_kernel kernel = build(LOOP, words);
    OK(await(launch(kernel, 1)));

    sigfillset(&mask);
    sigdelset(&mask, SIGALRM);
    if (!strcmp(change, "block")) pthread_sigmask(SIG_BLOCK, &mask, NULL);
    if (!strcmp(change, "raise")) install((struct sigaction){.sa_handler = report_and_raise, .sa_flags = SA_NODEFER});
    if (!strcmp(change, "forward")) install((struct sigaction){.sa_sigaction = report_and_forward, .sa_flags = SA_SIGINFO});

    if (!strcmp(failure, "endless")) words[0] = -1;
    else if (!strcmp(failure, "same-kernel")) OK(clSetKernelArgSVMPointer(kernel, 0, NULL));
    else kernel = build(INCREMENT, NULL);
    for (int round = 0; round < 2; round++)
        REQUIRE(await(launch(kernel, 1)) == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);

    pthread_sigmask(SIG_UNBLOCK, &mask, &left);
    REQUIRE(sigismember(&left, SIGSEGV) == !strcmp(change, "block"));
    // The host's own fault still passes through all its handlers.
    REQUIRE(write(1, "survived ", 9) == 9);
    int *volatile nowhere = NULL;
    *nowhere = 1;
}
