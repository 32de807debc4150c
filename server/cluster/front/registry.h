/*
 * What the fleet's files share. Everything here is guarded by the fleet's lock. The scheduler calls
 * in with its own lock held, so it is never called with this one.
 */
#pragma once

#include "cluster/front/fleet.h"

enum {
    WORKER_SILENCE_MS = 2 * TICKET_ACK_WAIT_MS /* then a worker is no longer listed */
};

/* Like devices, which share one consumer. To the scheduler they are one runner with many slots. */
struct device_group {
    struct runner runner;
    struct device_group *next;
    struct fleet *fleet;
    struct ticket_queue queue;
    bool is_registered, is_prepared;
    bool has_lost_track; /* of a task, for want of memory */
    double prepare_at;   /* when to see that its consumer exists */
    char problem[256];   /* why it does not */
    unsigned slots;      /* as the scheduler last heard */
};

struct fleet_worker {
    struct fleet_worker *next;
    struct device_group *group;
    struct worker_state state;
    double heard_at;
};

/*
 *     OFFERED -> CLAIMED <-> ARRIVING -> (answered)
 *        |          |            |
 *        +----------+------------+-----> DROPPED or CRASHED -> (lost)
 */
enum remote_state {
    REMOTE_OFFERED,
    REMOTE_CLAIMED,
    REMOTE_ARRIVING,
    REMOTE_DROPPED,
    REMOTE_CRASHED,
};

struct remote_task {
    struct remote_task *next; /* oldest first */
    struct device_group *group;
    uint64_t id;
    enum remote_state state;
    struct bytes encoded; /* until it is claimed */
    char holder[WORKER_NAME_SIZE];
    bool was_published;
    double publish_at, heard_at;
};

struct fleet {
    struct queue *queue;
    struct tickets *tickets;
    uint64_t identity;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;      /* wakes the thread */
    struct device_group *groups; /* which last as long as the fleet */
    struct fleet_worker *workers;
    struct remote_task *tasks;
    bool stopping;
};

/* The fleet's thread. */
void *fleet_loop(void *argument);

/* Copies a worker to the roster. */
bool fleet_show(struct fleet *fleet, const struct fleet_worker *worker);
/* NULL unless the task is still wanted. */
struct remote_task *fleet_find_task(struct fleet *fleet, uint64_t id);
void fleet_remove_task(struct fleet *fleet, struct remote_task *task);
/* Always false. */
bool fleet_refuse_task(struct error *error);
