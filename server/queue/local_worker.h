/* One of the front's own devices: joins its supervisor to the scheduler, as a runner. */
#pragma once

#include "queue/supervisor.h"

struct local_worker {
    struct runner runner;
    struct scheduler *scheduler;
    struct supervisor *supervisor; /* for the caller to stop, and to free once the writer has */
    char name[WORKER_NAME_SIZE];
};

/* Fills in the name and the hooks of `options`. */
bool local_worker_start(struct local_worker *worker, struct scheduler *scheduler,
                        struct supervisor_options options, struct error *error);
