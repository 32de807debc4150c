#include "queue/waiters.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/thread.h"

enum {
    BUCKETS = 16384
};

/* One waiter's interest in one job, whose id follows from its place in waiter->watches. */
struct watch {
    struct watch *next, **link; /* `link` is NULL once the job has ended */
    struct waiter *waiter;
};

struct waiters {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t timer;
    double timer_due;
    size_t count, limit;
    bool released, stopping;
    struct waiter *all;
    struct waiter *last_due; /* to be woken before the lock is given up */
    struct watch *buckets[BUCKETS];
};

static void unwatch(struct watch *watch)
{
    if (!watch->link)
        return;
    if ((*watch->link = watch->next))
        watch->next->link = watch->link;
    watch->link = NULL;
    watch->waiter->remaining--;
}

static void wake(struct waiters *waiters, struct waiter *waiter)
{
    for (size_t i = 0; waiter->remaining > 0; i++)
        unwatch(&waiter->watches[i]);
    free(waiter->watches);
    if ((*waiter->link = waiter->next))
        waiter->next->link = waiter->link;
    waiters->count--;
    if (waiters->last_due)
        waiters->last_due->wake(waiters->last_due, true);
    waiters->last_due = waiter;
}

static void wake_last(struct waiters *waiters)
{
    if (waiters->last_due)
        waiters->last_due->wake(waiters->last_due, false);
    waiters->last_due = NULL;
}

/* Returns the next deadline. */
static double wake_overdue(struct waiters *waiters, double now)
{
    double due = INFINITY;
    for (struct waiter *waiter = waiters->all, *next; waiter; waiter = next) {
        next = waiter->next;
        if (waiter->deadline <= now)
            wake(waiters, waiter);
        else
            due = fmin(due, waiter->deadline);
    }
    wake_last(waiters);
    return due;
}

static void *keep_time(void *argument)
{
    struct waiters *waiters = argument;
    pthread_mutex_lock(&waiters->lock);
    while (!waiters->stopping) {
        waiters->timer_due = wake_overdue(waiters, clock_ms());
        thread_wait_until(&waiters->changed, &waiters->lock, waiters->timer_due);
    }
    pthread_mutex_unlock(&waiters->lock);
    return NULL;
}

struct waiters *waiters_start(size_t limit, struct error *error)
{
    struct waiters *waiters = calloc(1, sizeof *waiters);
    if (!waiters) {
        error_memory(error);
        return NULL;
    }
    waiters->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    waiters->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    waiters->limit = limit;
    if (thread_start(&waiters->timer, "waiters", keep_time, waiters, error))
        return waiters;
    free(waiters);
    return NULL;
}

void waiters_release_all(struct waiters *waiters)
{
    pthread_mutex_lock(&waiters->lock);
    waiters->released = true;
    wake_overdue(waiters, INFINITY);
    pthread_mutex_unlock(&waiters->lock);
}

void waiters_stop(struct waiters *waiters)
{
    if (!waiters)
        return;
    pthread_mutex_lock(&waiters->lock);
    waiters->stopping = true;
    pthread_cond_signal(&waiters->changed);
    pthread_mutex_unlock(&waiters->lock);
    pthread_join(waiters->timer, NULL);
    free(waiters);
}

bool waiters_check_room(struct waiters *waiters, struct error *error)
{
    pthread_mutex_lock(&waiters->lock);
    bool has_room = waiters->count < waiters->limit;
    pthread_mutex_unlock(&waiters->lock);
    return has_room || error_at(error, ERROR_OVERLOADED, "wait",
                                "%zu clients are already waiting (--max-waiters); try again, or "
                                "leave out wait",
                                waiters->limit);
}

void waiters_add(struct waiters *waiters, struct waiter *waiter)
{
    waiter->watches = calloc(waiter->job_count + 1, sizeof *waiter->watches);
    waiter->remaining = waiter->watches ? waiter->job_count : 0;
    pthread_mutex_lock(&waiters->lock);
    for (size_t i = 0; i < waiter->remaining; i++) {
        struct watch *watch = &waiter->watches[i];
        struct watch **bucket = &waiters->buckets[((uint64_t)waiter->first_job + i) % BUCKETS];
        *watch = (struct watch){.next = *bucket, .link = bucket, .waiter = waiter};
        if (*bucket)
            (*bucket)->link = &watch->next;
        *bucket = watch;
    }
    waiter->link = &waiters->all;
    if ((waiter->next = waiters->all))
        waiter->next->link = &waiter->next;
    waiters->all = waiter;
    waiters->count++;
    if (waiter->remaining == 0 || waiters->released) {
        wake(waiters, waiter);
        wake_last(waiters);
    } else if (waiter->deadline < waiters->timer_due) {
        waiters->timer_due = waiter->deadline;
        pthread_cond_signal(&waiters->changed);
    }
    pthread_mutex_unlock(&waiters->lock);
}

static void note_ended(struct waiters *waiters, int64_t job_id)
{
    /* Waking a waiter cannot free `next`: by then it has no other watch in any bucket. */
    for (struct watch *watch = waiters->buckets[(uint64_t)job_id % BUCKETS], *next; watch;
         watch = next) {
        struct waiter *waiter = watch->waiter;
        next = watch->next;
        if (waiter->first_job + (watch - waiter->watches) != job_id)
            continue;
        unwatch(watch);
        if (waiter->remaining == 0)
            wake(waiters, waiter);
    }
}

void waiters_note_changes(struct waiters *waiters, const struct job_change *changes, size_t count)
{
    pthread_mutex_lock(&waiters->lock);
    for (size_t i = 0; i < count; i++) {
        if (job_status_has_ended(changes[i].to))
            note_ended(waiters, changes[i].id);
    }
    wake_last(waiters);
    pthread_mutex_unlock(&waiters->lock);
}
