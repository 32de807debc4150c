/* What the remote worker's files share. */
#pragma once

#include "cluster/remote/cache.h"
#include "cluster/remote/remote_worker.h"
#include "queue/supervisor.h"

enum {
    REMOTE_RETRY_MS = 250
};

struct remote_device {
    struct remote_worker *worker;
    char name[WORKER_NAME_SIZE];
    struct supervisor *supervisor;
    pthread_t pull_thread, heartbeat_thread;
    bool has_pull_thread, has_heartbeat_thread;
    struct front_client *client; /* for tasks, which stop when they are unwanted */
    struct front_client *heartbeat_client;
    atomic_bool is_unwanted; /* the current task, or the device is stopping */
    bool is_pull_failing;    /* so it stays down until one succeeds; the pulling thread's own */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    /* Each is STARTING, IDLE or DOWN. The device takes tasks only while both are IDLE. */
    enum worker_status process_status, pull_status;
    char problem[256]; /* why either last went down */
    struct computation *computations;
    struct ticket *ticket;
    uint64_t task_id; /* the ticket's */
    double progress;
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

/* Starts the device's process. Needs remote_device_close even after a failure. */
bool remote_device_open(struct remote_device *device, struct remote_worker *worker, uint32_t index,
                        const struct device_info *info, struct error *error);
/* Kills the process, and tells the device's threads to end. */
void remote_device_interrupt(struct remote_device *device);
void remote_device_close(struct remote_device *device);

/* How things stand, for the front. */
struct call remote_device_describe(struct remote_device *device);
/* `problem` is NULL while tickets can be pulled. */
void remote_device_note_pulling(struct remote_device *device, const char *problem);
/* Ends the whole worker, for a reason that no waiting will mend. */
void remote_device_note_refusal(struct remote_device *device, const struct error *reason);
/* False if the device is stopping. */
bool remote_device_pause(struct remote_device *device, double ms);
/* Has the process compute a decoded TASK, and waits. Several threads may do so at once. */
bool remote_device_compute(struct remote_device *device, const struct message *task,
                           struct message *result, struct error *error);

/* The bodies of a device's two threads. */
void *pull_loop(void *device);
void *heartbeat_loop(void *device);
/* Once both have ended: tells the front that the device leaves, and hands back its task. */
void heartbeat_say_goodbye(struct remote_device *device);

/* Claims a task and sees it through. False if the front could not be asked. */
bool claimed_task_run(struct remote_device *device, uint64_t task_id);
