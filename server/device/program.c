/* Assembles programs from the embedded kernels, builds them, and keeps the recently used ones. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/embedded.h"
#include "base/log.h"
#include "device/internal.h"

enum {
    MAX_PROGRAMS = 128,
    MAX_KERNELS = 32,
    MAX_INCLUDES = 32
};

struct program {
    struct program *next; /* the most recently used comes first */
    struct bytes head;    /* the text before assembly, which identifies it */
    cl_program handle;
    const struct run *holder; /* the outermost run that may still launch it */
    size_t kernel_count;
    struct {
        char name[64];
        cl_kernel handle;
    } kernels[MAX_KERNELS];
};

struct assembly {
    struct bytes source;
    size_t include_count;
    const struct embedded *includes[MAX_INCLUDES];
};

static bool assemble(struct assembly *assembly, const char *text, struct error *error);

static bool include(struct assembly *assembly, const char *name, struct error *error)
{
    char path[128];
    snprintf(path, sizeof path, "kernels/%.*s", (int)strcspn(name, "\"\n"), name);
    const struct embedded *file = embedded_find(path);
    if (!file || assembly->include_count == MAX_INCLUDES)
        return error_set(error, ERROR_INTERNAL, "cannot include %s", path);
    for (size_t i = 0; i < assembly->include_count; i++) {
        if (assembly->includes[i] == file)
            return true;
    }
    assembly->includes[assembly->include_count++] = file;
    return assemble(assembly, file->data, error);
}

static bool assemble(struct assembly *assembly, const char *text, struct error *error)
{
    static const char directive[] = "#include \"";
    for (const char *line = text; *line;) {
        size_t length = strcspn(line, "\n");
        if (strncmp(line, directive, strlen(directive)) != 0)
            bytes_append(&assembly->source, line, length);
        else if (!include(assembly, line + strlen(directive), error))
            return false;
        bytes_putc(&assembly->source, '\n');
        line += length + (line[length] == '\n');
    }
    return bytes_check(&assembly->source, error);
}

static bool report_build_failure(struct device *device, cl_program program, struct error *error)
{
    size_t size = 0;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *text = calloc(size + 1, 1);
    if (!text)
        return error_memory(error);
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, text, NULL);
    log_error("a program did not build: %s", text);
    error_fill(error, ERROR_DEVICE, "", "the driver could not build a program: %s", text);
    free(text);
    return false;
}

static cl_program compile(struct device *device, const char *source, struct error *error)
{
    cl_int status;
    cl_program program = clCreateProgramWithSource(device->context, 1, &source, NULL, &status);
    if (!opencl_check(status, "create a program", error))
        return NULL;
    if (clBuildProgram(program, 1, &device->id, "-cl-std=CL1.2 -w", NULL, NULL) == CL_SUCCESS)
        return program;
    report_build_failure(device, program, error);
    clReleaseProgram(program);
    return NULL;
}

static cl_program load_or_compile(struct device *device, const struct bytes *source,
                                  struct error *error)
{
    char name[40];
    uint64_t seed = XXH3_64bits(device->info.name, strlen(device->info.name));
    seed = XXH3_64bits_withSeed(device->info.driver, strlen(device->info.driver), seed);
    XXH128_hash_t hash = XXH3_128bits_withSeed(source->data, source->length, seed);
    snprintf(name, sizeof name, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    cl_program program = binary_load(device, name);
    if (!program && (program = compile(device, source->data, error)))
        binary_save(device, name, program);
    return program;
}

static cl_program build(struct run *run, const char *head)
{
    run_pause_clock(run);
    double started = clock_ms();
    struct assembly assembly = {0};
    bytes_printf(&assembly.source,
                 "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"
                 "#pragma OPENCL FP_CONTRACT OFF\n"
                 "#define GPU_SHAPE %d\n#define FORWARD_PROGRESS %d\n#define PTX_ARCH %u\n",
                 run->gpu_shape, run->forward_progress, run->info->ptx_arch);
    cl_program program = assemble(&assembly, head, &run->error)
                             ? load_or_compile(run->device, &assembly.source, &run->error)
                             : NULL;
    bytes_free(&assembly.source);
    run->timings.build += clock_ms() - started;
    return program;
}

static void destroy(struct program **link)
{
    struct program *program = *link;
    *link = program->next;
    for (size_t i = 0; i < program->kernel_count; i++)
        clReleaseKernel(program->kernels[i].handle);
    clReleaseProgram(program->handle);
    bytes_free(&program->head);
    free(program);
}

/* Unlinks the program from the cache, or builds it and takes over `head`. */
static struct program *obtain(struct run *run, struct bytes *head)
{
    for (struct program **link = &run->device->programs; *link; link = &(*link)->next) {
        struct program *program = *link;
        if (program->head.length == head->length && strcmp(program->head.data, head->data) == 0) {
            *link = program->next;
            return program;
        }
    }
    struct program *program = calloc(1, sizeof *program);
    if (!program) {
        error_memory(&run->error);
    } else if ((program->handle = build(run, head->data))) {
        program->head = *head;
        *head = (struct bytes){0};
        return program;
    }
    free(program);
    return NULL;
}

struct program *run_program(struct run *run, const char *file, const char *format, ...)
{
    if (!run_ok(run))
        return NULL;
    struct bytes head = {0};
    bytes_puts(&head, "#include \"lib/cpu.cl\"\n");
    va_list arguments;
    va_start(arguments, format);
    bytes_vprintf(&head, format, arguments);
    va_end(arguments);
    bytes_printf(&head, "\n#include \"%s\"\n", file);
    struct program *program = bytes_check(&head, &run->error) ? obtain(run, &head) : NULL;
    bytes_free(&head);
    if (program) {
        program->next = run->device->programs;
        run->device->programs = program;
        program->holder = program->holder ? program->holder : run;
    }
    return program;
}

cl_kernel program_kernel(struct run *run, struct program *program, const char *name)
{
    size_t count = program->kernel_count;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(program->kernels[i].name, name) == 0)
            return program->kernels[i].handle;
    }
    cl_int status = CL_OUT_OF_RESOURCES;
    cl_kernel kernel = count < MAX_KERNELS ? clCreateKernel(program->handle, name, &status) : NULL;
    if (!opencl_check(status, "create the kernel", &run->error)) {
        error_prepend(&run->error, "%s", name);
        return NULL;
    }
    snprintf(program->kernels[count].name, sizeof program->kernels[count].name, "%s", name);
    program->kernels[count].handle = kernel;
    program->kernel_count++;
    return kernel;
}

void program_release_all(struct run *run)
{
    size_t rank = 0;
    for (struct program **link = &run->device->programs; *link;) {
        if ((*link)->holder == run)
            (*link)->holder = NULL;
        if (++rank > MAX_PROGRAMS && !(*link)->holder)
            destroy(link);
        else
            link = &(*link)->next;
    }
}

void program_free_all(struct device *device)
{
    while (device->programs)
        destroy(&device->programs);
}
