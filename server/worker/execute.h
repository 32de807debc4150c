/* Computes the jobs of one task. */
#pragma once

#include "protocol/message.h"

struct execution {
    const struct task *task;
    struct device *device;
    int folder_fd;
    /* Called at each checkpoint, with this execution as run->context. */
    bool (*on_checkpoint)(struct run *run, double progress);
    uint64_t repetition, repetitions; /* how far `repeat` has come */
    bool is_brief;                    /* the current run is not worth interrupting */
};

/* Encodes the task's RESULT. A job's failure is in its outcome; false means that there is none. */
bool execute_task(struct execution *execution, struct bytes *result, struct error *error);
