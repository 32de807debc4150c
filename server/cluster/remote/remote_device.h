/* What the remote worker's files share. */
#pragma once

#include "cluster/remote/cache.h"
#include "cluster/remote/remote_worker.h"
#include "queue/supervisor.h"

enum {
    REMOTE_RETRY_MS = 250
};

/* A thread that sees one claimed task at a time through, with a connection of its own. */
struct task_lane {
    struct remote_device *device;
    pthread_t thread;
    struct front_client *client; /* which stops when the task is unwanted */
    struct bytes encoded;        /* the task, until the thread takes it */
    atomic_bool is_unwanted;     /* or the device is stopping */

    /* Guarded by the device's lock. */
    struct task_lane *next;
    pthread_cond_t changed;
    struct call_task task;  /* its id is 0 while the lane is free */
    struct message *result; /* while the process computes it */
    bool is_answered;
    enum loss loss; /* if it is not */
};

struct remote_device {
    struct remote_worker *worker;
    char name[WORKER_NAME_SIZE];
    struct supervisor *supervisor;
    pthread_t pull_thread, heartbeat_thread;
    bool has_pull_thread, has_heartbeat_thread;
    struct front_client *pull_client, *heartbeat_client;
    bool is_pull_failing; /* so it stays down until one succeeds; the pulling thread's own */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    /* Each is STARTING, IDLE or DOWN. The device takes tasks only while both are IDLE. */
    enum worker_status process_status, pull_status;
    char problem[256]; /* why either last went down */
    struct task_lane *lanes;
    struct ticket_queue queue;
    bool knows_queue; /* the last heartbeat was answered */
    bool has_news;    /* the next one should not wait */
    atomic_bool stopping;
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
struct call remote_device_describe(struct remote_device *device, bool lists_tasks);
/* `problem` is NULL while tickets can be pulled. */
void remote_device_note_pulling(struct remote_device *device, const char *problem);
/* Ends the whole worker, for a reason that no waiting will mend. */
void remote_device_note_refusal(struct remote_device *device, const struct error *reason);
/* False if the device is stopping. */
bool remote_device_pause(struct remote_device *device, double ms);
/* Has the process compute a lane's TASK, and waits. */
bool remote_device_compute(struct task_lane *lane, const struct message *task,
                           struct message *result, struct error *error);
/* Tells the front soon, so that it can give the device more to do. */
void remote_device_note_wait(struct task_lane *lane, enum turn_wait waiting_for);

/* These two are for the pulling thread. The second takes over the task's bytes. */
struct task_lane *lane_find_free(struct remote_device *device, struct error *error);
void lane_begin(struct task_lane *lane, uint64_t task_id, struct bytes *encoded);
/* Once that thread has ended. */
void lanes_close(struct remote_device *device);

/* The bodies of a device's two threads. */
void *pull_loop(void *device);
void *heartbeat_loop(void *device);
/* Once both have ended: tells the front that the device leaves, and hands back its tasks. */
void heartbeat_say_goodbye(struct remote_device *device);

void claimed_task_run(struct task_lane *lane);
