/* A built program, as build.c, compiler.c, program.c and measurement.c know it. */
#pragma once

#include <stdatomic.h>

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
    atomic_uint users; /* the runs that may still launch it */
    struct bytes measurement;
    size_t kernel_count;
    struct {
        char name[64];
        cl_kernel handle;
    } kernels[PROGRAM_MAX_KERNELS];
};

/* These two are for the compiler's thread, since a driver may make either wait for a build. */
struct program *program_build(struct device *device, const struct bytes *head, struct error *error);
void program_drop_excess(struct device *device);

bool program_heads_match(const struct bytes *a, const struct bytes *b);

/* These need the compiler's lock. */
void program_add(struct device *device, struct program *program);
/* NULL if it has not been built. */
struct program *program_find(struct device *device, const struct bytes *head);
/* The same, and it gains a user. */
struct program *program_use(struct device *device, const struct bytes *head);

/* Makes the run that user, until it ends. */
void program_hold(struct run *run, struct program *program);
