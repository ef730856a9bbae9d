//! Hosts that call the driver while the dynamic linker holds its lock.

use super::*;
use crate::toolchain::tool;

const LIBRARY: &str = r#"
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
static cl_command_queue queue;
static cl_mem buffer;
static int word = 7, copy;
static void *fetch(void *unused) {
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &copy, 0, 0, 0);
    return 0;
}
__attribute__((constructor)) static void start(void) {
    cl_platform_id platform;
    cl_device_id device;
    pthread_t thread;
    alarm(60);
    clGetPlatformIDs(1, &platform, 0);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, 0);
    cl_context context = clCreateContext(0, 1, &device, 0, 0, 0);
    queue = clCreateCommandQueueWithProperties(context, device, 0, 0);
    buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4, &word, 0);
    pthread_create(&thread, 0, fetch, 0);
    pthread_join(thread, 0);
    fprintf(stderr, "fetched %d\n", copy);
}
"#;
const PROGRAM: &str = "#include <dlfcn.h>\nint main(void) { return !dlopen(\"./library.so\", RTLD_NOW); }";

#[test]
fn the_constructor_of_a_library_may_wait_for_a_thread_that_enqueues() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("library.c"), LIBRARY).unwrap();
    std::fs::write(folder.path().join("host.c"), PROGRAM).unwrap();
    tool(folder.path(), "cc", &["-shared", "-fPIC", "-pthread", "library.c", "-lOpenCL", "-o", "library.so"]);
    tool(folder.path(), "cc", &["host.c", "-ldl", "-o", "host"]);
    let outcome = outcome(cranecl_run(&["--check", "--allow-empty"]).arg("./host").current_dir(&folder));
    outcome.passes().says("fetched 7\n");
}
