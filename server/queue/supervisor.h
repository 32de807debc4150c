/* Keeps one device's worker process alive, and is its runner for the scheduler. */
#pragma once

#include "queue/roster.h"

struct supervisor_options {
    struct device_options device;
    struct device_info info;
    int folder_fd;
    double patience_s; /* for a worker that stops in the middle of starting or of a message */
    struct scheduler *scheduler;
    struct roster *roster;
};

struct supervisor;

struct supervisor *supervisor_start(const struct supervisor_options *options, struct error *error);
/* Waits for the first worker to come up or fail. */
void supervisor_await_start(struct supervisor *supervisor);
/* Kills the worker, which counts against no job. Free it only once the writer has stopped. */
void supervisor_stop(struct supervisor *supervisor);
void supervisor_free(struct supervisor *supervisor);
