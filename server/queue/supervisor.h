/*
 * Keeps one device's worker process alive, on the front or on another machine. It starts the
 * process, carries messages both ways, kills it if it falls silent with tasks in hand, and starts
 * another when it dies.
 *
 *     STARTING -> IDLE <-> BUSY
 *        ^  |       |        |
 *        |  v       v        v
 *        DOWN <-----+--------+
 *
 * Any number of tasks may be under way. Each that is sent leads to a RESULT through `hear`, or to
 * `lose`, unless the supervisor is stopped first.
 */
#pragma once

#include "queue/roster.h"

/* Called on the supervisor's thread, without its lock. */
struct supervisor_hooks {
    void *owner;
    /* A process has opened its device, or is about to be taken down. */
    void (*set_ready)(void *owner, bool is_ready);
    /* Takes over a PROGRESS or a RESULT. False if it makes no sense, which ends the process. */
    bool (*hear)(void *owner, struct message *message);
    /*
     * The process has gone, or never came up. Its tasks will write and say nothing more. `culprit`
     * is the only one that was at work, or 0; `others` is what to think of the rest.
     */
    void (*lose)(void *owner, const char *problem, uint64_t culprit, enum loss others);
};

struct supervisor_options {
    const char *name;
    struct device_options device;
    struct device_info info;
    int folder_fd;
    double patience_s;     /* for a process that is silent while it starts or computes */
    struct roster *roster; /* kept up to date, if there is one */
    struct supervisor_hooks hooks;
};

struct supervisor;

/* The hooks may be called before it returns. */
struct supervisor *supervisor_start(const struct supervisor_options *options, struct error *error);
/* Waits for the first process to come up or fail. */
void supervisor_await_start(struct supervisor *supervisor);
/* Kills the process, without calling `lose`. The functions below work until it is freed. */
void supervisor_stop(struct supervisor *supervisor);
void supervisor_free(struct supervisor *supervisor);

/* These neither block nor call a hook, so the owner may hold its own lock. */
struct worker_state supervisor_describe(struct supervisor *supervisor);
/* False if no process is ready to take the task. */
bool supervisor_send(struct supervisor *supervisor, const struct bytes *encoded_task);
/* The task ends at its next checkpoint, and is still answered. */
void supervisor_abandon(struct supervisor *supervisor, uint64_t task_id);
