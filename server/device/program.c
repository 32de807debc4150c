/* The programs that a device has built, of which it keeps the recently used ones. */
#include "device/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PROGRAMS = 128
};

static void destroy(struct program **link)
{
    struct program *program = *link;
    *link = program->next;
    for (size_t i = 0; i < program->kernel_count; i++)
        clReleaseKernel(program->kernels[i].handle);
    clReleaseProgram(program->handle);
    bytes_free(&program->head);
    bytes_free(&program->measurement);
    free(program);
}

struct program *program_take(struct device *device, const struct bytes *head)
{
    for (struct program **link = &device->programs; *link; link = &(*link)->next) {
        struct program *program = *link;
        if (program->head.length == head->length && strcmp(program->head.data, head->data) == 0) {
            *link = program->next;
            return program;
        }
    }
    return NULL;
}

void program_keep(struct run *run, struct program *program)
{
    program->next = run->device->programs;
    run->device->programs = program;
    if (!program->holder)
        program->holder = run;
}

cl_kernel program_kernel(struct run *run, struct program *program, const char *name)
{
    size_t count = program->kernel_count;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(program->kernels[i].name, name) == 0)
            return program->kernels[i].handle;
    }
    cl_int status = CL_OUT_OF_RESOURCES;
    cl_kernel kernel =
        count < PROGRAM_MAX_KERNELS ? clCreateKernel(program->handle, name, &status) : NULL;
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
