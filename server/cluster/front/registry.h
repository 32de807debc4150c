/*
 * What the fleet's files share. Everything here is guarded by the fleet's lock. The scheduler calls
 * in with its own lock held, so it is never called with this one.
 */
#pragma once

#include "cluster/front/fleet.h"

/* How long silence may last, until... */
enum {
    OFFER_SILENCE_MS = 2500,  /* a worker is offered nothing more */
    TASK_SILENCE_MS = 5000,   /* a task that it holds is lost */
    WORKER_SILENCE_MS = 10000 /* it is no longer listed */
};

/* One device of another machine. Once it has left, a like one may take its place. */
struct fleet_worker {
    struct runner runner;
    struct fleet_worker *next;
    struct fleet *fleet;
    struct worker_state state;
    double heard_at;
    bool is_listed;
    bool is_registered, is_up; /* as the scheduler last heard */
    bool has_lost_track;       /* of a task, for want of memory */

    struct ticket_queue queue;
    bool is_prepared;
    double prepare_at; /* when to see that its consumer exists */
    char problem[256]; /* why it does not */
};

/*
 *     OFFERED -> CLAIMED <-> ARRIVING -> (answered)
 *        |          |            |
 *        +----------+------------+-----> DROPPED -> (lost)
 */
enum remote_state {
    REMOTE_OFFERED,
    REMOTE_CLAIMED,
    REMOTE_ARRIVING,
    REMOTE_DROPPED,
};

struct remote_task {
    struct remote_task *next; /* oldest first */
    struct fleet_worker *worker;
    uint64_t id;
    enum remote_state state;
    enum loss loss;       /* once it is dropped */
    struct bytes encoded; /* until it is claimed */
    bool was_published;
    double publish_at, heard_at;
};

struct fleet {
    struct queue *queue;
    struct tickets *tickets;
    uint64_t identity;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;       /* wakes the thread */
    struct fleet_worker *workers; /* which last as long as the fleet */
    struct remote_task *tasks;
    bool stopping;
};

/* The fleet's thread. */
void *fleet_loop(void *argument);

/* Copies a worker to the roster. */
bool fleet_show(struct fleet *fleet, const struct fleet_worker *worker);
bool fleet_has_tasks_for(const struct fleet *fleet, const struct fleet_worker *worker);
/* NULL unless the task is still wanted. */
struct remote_task *fleet_find_task(struct fleet *fleet, uint64_t id);
/* The fleet's thread then tells the scheduler. `loss` counts only if the task was claimed. */
void fleet_drop_task(struct fleet *fleet, struct remote_task *task, enum loss loss);
void fleet_remove_task(struct fleet *fleet, struct remote_task *task);
/* Always false. */
bool fleet_refuse_task(struct error *error);
