/*
 * The job queue: the store, its writer, the scheduler and the workers, put together by queue.c.
 *
 * submit.c checks a request's jobs, and stores each as a candidate.c. scheduler.c runs inside each
 * of the writer's transactions: settle.c records the tasks that have come back, and dispatch.c
 * chooses the next by the rules.h, which split.c may cut into parts. claim.c makes a task of it,
 * and one that is under way is an assignment.c.
 *
 * The scheduler sends tasks to runners. local_worker.c is the runner for a device of this machine,
 * whose process supervisor.c keeps alive; cluster/front has those for other machines. roster.c
 * lists them all. waiters.c wakes the clients that wait for a job, and retention.c deletes what has
 * grown old.
 */
#pragma once

#include "queue/local_worker.h"
#include "queue/retention.h"
#include "queue/waiters.h"

struct queue_options {
    const char *data_path;
    struct device_options device; /* for every worker, but for the index */
    const char *const *device_specs;
    size_t device_spec_count;
    struct scheduler_options scheduler;
    struct retention_limits retention;
    uint64_t max_list, max_queue, max_waiters, max_depth;

    /* Hears of every change after its commit, on the writer's thread. May be NULL. */
    void (*observe)(void *context, const struct job_change *changes, size_t count);
    void *observer;
};

struct queue {
    struct queue_options options;
    struct store *store;
    struct writer *writer;
    struct scheduler *scheduler;
    struct waiters *waiters;
    struct retention *retention;
    struct fleet *fleet; /* workers on other machines, if any may join; not the queue's own */
    struct roster roster;
    struct local_worker workers[DEVICE_MAX_COUNT];
    size_t worker_count;
    struct unused_devices unused;                      /* on this machine */
    _Atomic int64_t counts[KINDS_MAX][JOB_ABSENT + 1]; /* in the order of `kinds` */
    _Atomic uint64_t unstored_arrays;                  /* that the submissions under way read */
    atomic_bool paused;
    pthread_mutex_t pause_lock;
};

/* Returns once each worker has come up or failed to. */
struct queue *queue_start(const struct queue_options *options, struct error *error);
/* Running jobs are queued again. */
void queue_stop(struct queue *queue);

/* How many jobs are stored with this status; of every kind, if `kind` is NULL. */
int64_t queue_count(const struct queue *queue, const struct kind *kind, enum job_status status);
/* False, with the cause, unless the store and some device work. Does not block. */
bool queue_check_health(struct queue *queue, struct error *error);

/* These wait for their commit. */
bool queue_set_paused(struct queue *queue, bool paused, struct error *error);
bool queue_cancel(struct queue *queue, int64_t id, struct error *error);
bool queue_delete(struct queue *queue, int64_t id, struct error *error);

/* Starts a wait for jobs that may have ended already. Reads the database. */
void queue_wait(struct queue *queue, struct waiter *waiter);
