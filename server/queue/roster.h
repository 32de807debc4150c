/* What is known of each worker, for /devices and /health. Never waits for the scheduler. */
#pragma once

#include <pthread.h>

#include "queue/scheduler.h"

enum worker_status {
    WORKER_STARTING,
    WORKER_IDLE,
    WORKER_BUSY,
    WORKER_DOWN
};

struct worker_state {
    char name[WORKER_NAME_SIZE]; /* unique */
    struct device_info info;
    enum worker_status status;
    int pid; /* 0 while there is no process */
    uint64_t restarts, memory_used;
    char problem[256]; /* why it last went down */
};

struct roster {
    pthread_mutex_t lock;
    struct bytes workers; /* of struct worker_state */
};

static inline bool worker_takes_tasks(const struct worker_state *state)
{
    return state->status == WORKER_IDLE || state->status == WORKER_BUSY;
}

const char *worker_status_name(enum worker_status status);

/* Adds the worker, or replaces the one of that name. Only adding can fail. */
bool roster_update(struct roster *roster, const struct worker_state *state);
void roster_remove(struct roster *roster, const char *name);
/* Copies the worker at a position; false past the end. */
bool roster_get(struct roster *roster, size_t index, struct worker_state *state);
