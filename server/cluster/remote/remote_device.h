/* What the worker's files share. Each device has a process and two threads. */
#pragma once

#include "cluster/remote/cache.h"
#include "cluster/remote/remote_worker.h"
#include "protocol/process.h"

enum {
    REMOTE_RETRY_MS = 250
};

struct remote_device {
    struct remote_worker *worker;
    struct device_options setup;
    pthread_t task_thread, heartbeat_thread;
    bool has_task_thread, has_heartbeat_thread;
    struct front_client *client;           /* for tasks, which stop when they are unwanted */
    struct front_client *heartbeat_client; /* for heartbeats */
    struct process process;                /* the working thread's own */
    double pause_ms; /* before the next process; grows while they fail, to let others work */
    atomic_bool is_unwanted; /* the current task, or the device is stopping */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct call call; /* how things stand */
    struct ticket *ticket;
    struct ticket_queue queue;
    bool knows_queue; /* the last heartbeat was answered */
    bool has_news;    /* the next one should not wait */
    bool stopping;
};

struct remote_worker {
    struct remote_worker_options options;
    struct cache cache;
    struct tickets *tickets;
    struct bytes token_file;
    struct front_client_options front;
    atomic_flag was_refused;
    struct error refusal;
    size_t device_count;
    struct remote_device devices[DEVICE_MAX_COUNT];
};

/* Ends the worker, for a reason that no waiting will mend. */
void remote_worker_refused(struct remote_worker *worker, const struct error *reason);

/* Needs remote_device_join even after a failure. */
bool remote_device_start(struct remote_device *device, struct remote_worker *worker, uint32_t index,
                         const struct worker_state *state, struct error *error);
void remote_device_interrupt(struct remote_device *device);
void remote_device_join(struct remote_device *device);

struct call remote_device_describe(struct remote_device *device);
/* Kills the device's process. `problem` may be NULL, for how that ended. */
void remote_device_take_down(struct remote_device *device, const char *problem);
/* False if the device is stopping. */
bool remote_device_pause(struct remote_device *device, double ms);

/* Claims a task and sees it through. False if the front could not be asked. */
bool claimed_task_run(struct remote_device *device, uint64_t task_id);
