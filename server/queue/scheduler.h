/* Decides which device runs what, and turns what comes back into the jobs' endings. */
#pragma once

#include "store/writer.h"

enum {
    RUNNER_RECENT_FILES = 256,
    WORKER_NAME_SIZE = 96
};

/*
 * A device that takes tasks, here or on another machine. The scheduler calls these with its lock
 * held, so they neither block nor call back. Every task that is sent must lead to a RESULT through
 * scheduler_report, or to scheduler_lose.
 */
struct runner {
    struct device_info info;
    bool is_remote;
    void (*send)(struct runner *runner, uint64_t task_id, const struct bytes *encoded);
    void (*abandon)(struct runner *runner, uint64_t task_id);
    /* Nothing has been heard of the task for too long. NULL if a supervisor watches for that. */
    void (*give_up)(struct runner *runner, uint64_t task_id);

    /* The scheduler's own. */
    struct runner *next;
    bool is_up;
    uint64_t recent_files[RUNNER_RECENT_FILES];
    size_t recent_count;
};

/* What a lost task had to do with its loss. */
enum loss {
    LOSS_UNCLAIMED, /* it never began */
    LOSS_INNOCENT,
    LOSS_SUSPECT,
    LOSS_CULPRIT
};

struct job_standing {
    double progress; /* from 0 to 1 */
    bool awaits_compiler;
};

struct scheduler_options {
    uint64_t max_batch;
    double hang_timeout_s;
};

struct scheduler;

struct scheduler *scheduler_create(struct store *store, const struct scheduler_options *options,
                                   struct error *error);
void scheduler_free(struct scheduler *scheduler);

/* The writer's hooks, and the writer to wake when a runner has news. */
void scheduler_attach(struct scheduler *scheduler, struct writer *writer);
void scheduler_before_commit(struct scheduler *scheduler, struct db *db);
double scheduler_after_commit(struct scheduler *scheduler, bool committed,
                              const struct job_change *changes, size_t count);

/* For runners, from any thread. A runner must last until the writer has stopped. */
void scheduler_add_runner(struct scheduler *scheduler, struct runner *runner);
void scheduler_set_up(struct scheduler *scheduler, struct runner *runner, bool is_up);
/* Takes over a PROGRESS or RESULT message. False if the task is unknown or already answered. */
bool scheduler_report(struct scheduler *scheduler, struct message *message, const char *worker);
/* No result will come for the task, or with 0, for any of the runner's. */
void scheduler_lose(struct scheduler *scheduler, struct runner *runner, uint64_t task_id,
                    enum loss loss);

/* Of a running job. */
struct job_standing scheduler_standing(struct scheduler *scheduler, int64_t job_id);
/* Whether any runner, up or down, has a device that the spec admits. */
bool scheduler_knows_device(struct scheduler *scheduler, const char *spec);
