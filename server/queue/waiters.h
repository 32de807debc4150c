/* Clients that wait for jobs to end. A waiter costs a little memory and no thread. */
#pragma once

#include "store/jobs.h"

struct waiter {
    int64_t first_job; /* it waits for job_count consecutive ids */
    size_t job_count;
    double deadline; /* by clock_ms */
    /* Called once, when all have ended or the time is up, under the waiters' lock. */
    void (*wake)(struct waiter *waiter, bool another_follows);

    /* Not for callers. */
    struct waiter *next, **link;
    struct watch *watches;
    size_t remaining;
};

struct waiters;

struct waiters *waiters_start(size_t limit, struct error *error);
/* Wakes everybody, now and from now on. */
void waiters_release_all(struct waiters *waiters);
void waiters_stop(struct waiters *waiters);

/* Refuses when as many are waiting as may. Ask before doing what cannot be taken back. */
bool waiters_check_room(struct waiters *waiters, struct error *error);
/* Without memory, it is woken at once. */
void waiters_add(struct waiters *waiters, struct waiter *waiter);
/* Only `id` and `to` count. Telling of an ending twice does no harm. */
void waiters_note_changes(struct waiters *waiters, const struct job_change *changes, size_t count);
