/* Computes the jobs of one task. */
#pragma once

#include "protocol/message.h"

struct execution {
    const struct task *task;
    struct device *device;
    int folder_fd;
    struct turn turn;
    uint64_t repetition, repetitions; /* how far `repeat` has come */
};

/*
 * Encodes the task's RESULT. A job's failure is in its outcome; false means that there is none. The
 * task must have the device.
 */
bool execute_task(struct execution *execution, struct bytes *result, struct error *error);
