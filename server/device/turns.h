/*
 * Who has the device. Each task runs on a thread of its own, and only the one whose turn it is
 * touches the device, its memory or its kernels. It gives the device up at a checkpoint, or while
 * it waits for something else. So a kind is plain sequential code, and needs no lock.
 *
 * The order of turns is part of the rules in queue/rules.h.
 */
#pragma once

#include <pthread.h>

#include "device/device.h"

enum turn_wait {
    WAIT_NONE,
    WAIT_COMPILER,
    WAIT_DISK,
    WAIT_MEMORY,
    WAIT_COUNT
};

/* What the scheduler has decided of a task. */
struct turn_terms {
    int64_t priority;
    bool is_short, is_batch;
    bool begins_alone; /* only once every older task has ended */
    bool keeps_device; /* while it waits for the compiler or the disk */
};

struct turn {
    uint64_t task_id; /* 0 for work that is no task */
    struct turn_terms terms;
    /* Called on the task's thread, at checkpoints and when it starts or stops waiting. */
    void (*report)(struct turn *turn);

    /* For the task to read. */
    double progress; /* at its last checkpoint */
    _Atomic enum turn_wait waiting_for;
    _Atomic enum error_code stop; /* why it should end at once */
    uint64_t arrival;             /* lower for an older task */
    bool had_elders;              /* when it began */
    bool is_held_back;            /* from beginning */

    /* Private. */
    struct turn *next;
    struct turns *turns;
    pthread_cond_t woken;
    bool has_begun, begins_again, is_heavy;
    double used_ms; /* of the device */
    double lead_ms; /* over the short tasks that have passed it */
};

struct turns {
    pthread_mutex_t lock; /* guards the rest, and the private parts of each turn */
    struct turn *first;   /* the oldest */
    struct turn *holder;
    double held_since;
    uint64_t arrivals;
    uint64_t building_for;     /* the task for which the compiler is at work, or 0 */
    _Atomic uint64_t *witness; /* always names the task at work, or 0 unless there is just one */
};

/* Joins the line. It neither waits, nor need be called on the task's own thread. */
void turn_arrive(struct turns *turns, struct turn *turn);
/* Waits for its first turn on the device. */
void turn_begin(struct turn *turn);
/* Both in one, for work that is no task. It is stopped as soon as one arrives. */
bool turn_take_if_idle(struct turns *turns, struct turn *turn);
void turn_end(struct turn *turn);
/* For a task that ran short of memory, and now holds none. False at once if there are none. */
bool turn_await_short_elders(struct turn *turn);
/* Ends a task's waits, and has its next checkpoint fail. From any thread. */
void turns_abandon(struct turns *turns, uint64_t task_id);

/* The rest is for device/. */

bool turn_should_yield(struct turn *turn);
void turn_yield(struct turn *turn);

/* Lets go of the device. `is_heavy` says that too little memory is left for more long tasks. */
void turn_step_aside(struct turn *turn, enum turn_wait reason, bool is_heavy);
/* Ends that wait. From any thread. */
void turn_recall(struct turn *turn);
/* Returns once it is recalled or stopped. */
void turn_await_recall(struct turn *turn);
/* Then waits for the device. */
void turn_step_back(struct turn *turn);
/* Waits until some task ends. False at once if no younger one can hold any memory. */
bool turn_await_juniors(struct turn *turn);

void turns_note_build(struct turns *turns, uint64_t task_id);

static inline bool turn_is_ahead(const struct turn *a, const struct turn *b)
{
    return a->terms.priority != b->terms.priority ? a->terms.priority > b->terms.priority
                                                  : a->arrival < b->arrival;
}
