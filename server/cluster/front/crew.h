/*
 * What the fleet's files share. Everything here is guarded by the fleet's lock. The scheduler calls
 * in with its own lock held, so it is never called with this one.
 */
#pragma once

#include "cluster/front/fleet.h"

enum {
    MEMBER_SILENCE_MS = 2 * TICKET_ACK_WAIT_MS /* then a worker is no longer listed */
};

/* Like devices, which share one consumer. To the scheduler they are one runner with many slots. */
struct crew {
    struct runner runner;
    struct crew *next;
    struct fleet *fleet;
    struct ticket_line line;
    bool is_registered, is_prepared;
    bool has_lost_track; /* of a task, for want of memory */
    double prepare_at;   /* when to see that its consumer exists */
    char problem[256];   /* why it does not */
    unsigned slots;      /* as the scheduler last heard */
};

struct member {
    struct member *next;
    struct crew *crew;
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
    struct crew *crew;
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
    pthread_t keeper;

    pthread_mutex_t lock;
    pthread_cond_t changed; /* wakes the keeper */
    struct crew *crews;     /* which last as long as the fleet */
    struct member *members;
    struct remote_task *tasks;
    bool stopping;
};

/* The keeper's thread. */
void *fleet_keep(void *argument);

static inline bool member_takes_tasks(const struct worker_state *state)
{
    return state->status == WORKER_IDLE || state->status == WORKER_BUSY;
}

/* Copies a member to the roster. */
bool fleet_show(struct fleet *fleet, const struct member *member);
/* NULL unless the task is still wanted. */
struct remote_task *fleet_find_task(struct fleet *fleet, uint64_t id);
void fleet_remove_task(struct fleet *fleet, struct remote_task *task);
/* Always false. */
bool fleet_refuse_task(struct error *error);
