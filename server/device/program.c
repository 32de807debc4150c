/* The programs that a device has built, of which it keeps the recently used ones. */
#include "device/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PROGRAMS = 128
};

struct program_hold {
    struct program_hold *next;
    struct program *program;
};

static void destroy(struct program *program)
{
    for (size_t i = 0; i < program->kernel_count; i++)
        clReleaseKernel(program->kernels[i].handle);
    clReleaseProgram(program->handle);
    bytes_free(&program->head);
    bytes_free(&program->measurement);
    free(program);
}

static struct program *take_one_too_many(struct device *device)
{
    struct program **link = &device->compiler.programs;
    pthread_mutex_lock(&device->compiler.lock);
    for (size_t rank = 1; *link && (rank < MAX_PROGRAMS || (*link)->users > 0); rank++)
        link = &(*link)->next;
    struct program *program = *link;
    if (program)
        *link = program->next;
    pthread_mutex_unlock(&device->compiler.lock);
    return program;
}

void program_drop_excess(struct device *device)
{
    for (struct program *program; (program = take_one_too_many(device));)
        destroy(program);
}

bool program_heads_match(const struct bytes *a, const struct bytes *b)
{
    return a->length == b->length && memcmp(a->data, b->data, a->length) == 0;
}

void program_add(struct device *device, struct program *program)
{
    program->next = device->compiler.programs;
    device->compiler.programs = program;
}

struct program *program_find(struct device *device, const struct bytes *head)
{
    for (struct program **link = &device->compiler.programs; *link; link = &(*link)->next) {
        struct program *program = *link;
        if (program_heads_match(&program->head, head)) {
            *link = program->next;
            program_add(device, program);
            return program;
        }
    }
    return NULL;
}

struct program *program_use(struct device *device, const struct bytes *head)
{
    struct program *program = program_find(device, head);
    if (program)
        program->users++;
    return program;
}

void program_hold(struct run *run, struct program *program)
{
    struct program_hold *hold = run->state->programs;
    while (hold && hold->program != program)
        hold = hold->next;
    hold = hold ? NULL : run_host_alloc(run, 1, sizeof *hold);
    if (!hold) {
        program->users--;
        return;
    }
    *hold = (struct program_hold){.next = run->state->programs, .program = program};
    run->state->programs = hold;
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
    for (const struct program_hold *hold = run->state->programs; hold; hold = hold->next)
        hold->program->users--;
}
