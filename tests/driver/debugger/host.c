// Usage: host OPTIONS GLOBAL LOCAL FILE...
// Builds the files, launches k(global int *out, int n) on 64 ints, and prints the first GLOBAL of them.
#include "../guest/host.h"

static cl_program load(const char *path) {
    static char text[1 << 20];
    FILE *file = fopen(path, "rb");
    REQUIRE(file);
    size_t length = fread(text, 1, sizeof text, file);
    fclose(file);
    const char *source = text;
    return strstr(path, ".spv") ? clCreateProgramWithIL(context, text, length, NULL)
                                : clCreateProgramWithSource(context, 1, &source, &length, NULL);
}

int main(int count, char **words) {
    REQUIRE(count == 5 || count == 6);
    size_t global = atoi(words[2]), local = atoi(words[3]);
    set_up();
    cl_program program = load(words[4]);
    if (count == 5) {
        OK(clBuildProgram(program, 0, NULL, words[1], NULL, NULL));
    } else {
        cl_program parts[] = {program, load(words[5])};
        for (int part = 0; part < 2; part++) OK(clCompileProgram(parts[part], 0, NULL, words[1], 0, NULL, NULL, NULL, NULL));
        program = clLinkProgram(context, 0, NULL, NULL, 2, parts, NULL, NULL, NULL);
    }
    int out[64] = {0}, n = 7;
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof out, out, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clSetKernelArg(kernel, 1, sizeof n, &n));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof out, out, 0, NULL, NULL));
    printf("out =");
    for (size_t index = 0; index < global; index++) printf(" %d", out[index]);
    puts("");
}
