/* A built program, as build.c, program.c and measurement.c know it. */
#pragma once

#include "base/bytes.h"
#include "device/internal.h"

enum {
    PROGRAM_MAX_KERNELS = 32
};

struct program {
    struct program *next; /* the most recently used comes first */
    struct bytes head;    /* the text before assembly, which identifies it */
    char key[33]; /* its name on disk: a hash of its whole text, the device and the driver */
    cl_program handle;
    const struct run *holder; /* the outermost run that may still launch it */
    struct bytes measurement;
    size_t kernel_count;
    struct {
        char name[64];
        cl_kernel handle;
    } kernels[PROGRAM_MAX_KERNELS];
};

/* Takes a program out of the device's list. NULL if it is not there. */
struct program *program_take(struct device *device, const struct bytes *head);
/* Puts one at the front, held by the run. */
void program_keep(struct run *run, struct program *program);
