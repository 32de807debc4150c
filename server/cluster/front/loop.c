/*
 * The fleet's one thread. It does whatever may block or needs the scheduler, so that no caller
 * has to: it talks to NATS, tells the scheduler of workers and lost tasks, and keeps the time.
 *
 * Each step lets go of the lock, so the loop looks at everything afresh after each. Without
 * workers or tasks it sleeps for good.
 */
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "cluster/front/registry.h"

enum {
    REPUBLISH_MS = 1000, /* a worker claims a task as soon as it has the ticket, so this is long */
    RETRY_MS = 250,
};

struct fleet_round {
    struct fleet *fleet;
    double now, due;
};

static bool is_due(struct fleet_round *round, double moment)
{
    if (moment > round->now)
        round->due = MIN(round->due, moment);
    return moment <= round->now;
}

static void prepare_worker(struct fleet *fleet, struct fleet_worker *worker)
{
    struct error error = {0};
    struct ticket_queue queue = worker->queue;
    worker->prepare_at = INFINITY;
    pthread_mutex_unlock(&fleet->lock);
    bool ok = tickets_prepare(fleet->tickets, queue, &error);
    pthread_mutex_lock(&fleet->lock);
    if (!ok && !worker->problem[0])
        log_warning("%s", error.message);
    worker->is_prepared = ok;
    worker->problem[0] = '\0';
    if (!ok) {
        worker->prepare_at = clock_ms() + RETRY_MS;
        snprintf(worker->problem, sizeof worker->problem, "on the front, %.200s", error.message);
    }
    fleet_show(fleet, worker);
}

static void tell_scheduler(struct fleet *fleet, struct fleet_worker *worker, bool is_up)
{
    struct scheduler *scheduler = fleet->queue->scheduler;
    bool is_new = !worker->is_registered, has_lost_track = worker->has_lost_track;
    worker->is_up = is_up;
    worker->is_registered = true;
    worker->has_lost_track = false;
    for (struct remote_task *task = fleet->tasks; task && has_lost_track; task = task->next) {
        if (task->worker == worker)
            fleet_drop_task(fleet, task, LOSS_INNOCENT);
    }
    pthread_mutex_unlock(&fleet->lock);
    if (is_new)
        scheduler_add_runner(scheduler, &worker->runner);
    scheduler_set_up(scheduler, &worker->runner, is_up);
    if (has_lost_track)
        scheduler_lose(scheduler, &worker->runner, 0, LOSS_INNOCENT);
    pthread_mutex_lock(&fleet->lock);
}

/* True if it let go of the lock. */
static bool update_standing(struct fleet_round *round, struct fleet_worker *worker)
{
    if (worker->is_listed && is_due(round, worker->heard_at + WORKER_SILENCE_MS)) {
        log_info("worker %s has left", worker->state.name);
        roster_remove(&round->fleet->queue->roster, worker->state.name);
        worker->is_listed = false;
    }
    bool is_up = worker->is_prepared && worker_takes_tasks(&worker->state) &&
                 !is_due(round, worker->heard_at + OFFER_SILENCE_MS);
    if (is_up == worker->is_up && worker->is_registered && !worker->has_lost_track)
        return false;
    tell_scheduler(round->fleet, worker, is_up);
    return true;
}

static void lose_task(struct fleet *fleet, struct remote_task *task)
{
    struct remote_task lost = *task;
    fleet_remove_task(fleet, task);
    pthread_mutex_unlock(&fleet->lock);
    scheduler_lose(fleet->queue->scheduler, &lost.worker->runner, lost.id, lost.loss);
    pthread_mutex_lock(&fleet->lock);
}

/* A spare ticket costs one refused claim. */
static void publish_task(struct fleet_round *round, struct remote_task *task)
{
    struct fleet_worker *worker = task->worker;
    struct ticket_queue queue = worker->queue;
    uint64_t id = task->id;
    if (task->was_published)
        worker->prepare_at = MIN(worker->prepare_at, round->now + RETRY_MS);
    task->was_published = true;
    task->publish_at = round->now + REPUBLISH_MS;
    pthread_mutex_unlock(&round->fleet->lock);
    tickets_publish(round->fleet->tickets, queue, id);
    pthread_mutex_lock(&round->fleet->lock);
}

/* True if it let go of the lock. */
static bool update_task(struct fleet_round *round, struct remote_task *task)
{
    bool is_held = task->state == REMOTE_CLAIMED || task->state == REMOTE_ARRIVING;
    if (is_held && is_due(round, task->heard_at + TASK_SILENCE_MS)) {
        log_warning("worker %s has gone silent, so its task runs again", task->worker->state.name);
        fleet_drop_task(round->fleet, task, LOSS_CULPRIT);
    }
    if (task->state == REMOTE_OFFERED && !task->worker->is_up)
        fleet_drop_task(round->fleet, task, LOSS_UNCLAIMED);
    if (task->state == REMOTE_DROPPED)
        lose_task(round->fleet, task);
    else if (task->state == REMOTE_OFFERED && is_due(round, task->publish_at))
        publish_task(round, task);
    else
        return false;
    return true;
}

/*
 * Workers come before losses, so that a lost task is not sent back to one that has gone. Consumers
 * come last, since NATS may take seconds over each.
 */
static bool do_one_step(struct fleet_round *round)
{
    struct fleet *fleet = round->fleet;
    for (struct fleet_worker *worker = fleet->workers; worker; worker = worker->next) {
        if (update_standing(round, worker))
            return true;
    }
    for (struct remote_task *task = fleet->tasks; task; task = task->next) {
        if (update_task(round, task))
            return true;
    }
    struct fleet_worker *first = NULL;
    for (struct fleet_worker *worker = fleet->workers; worker; worker = worker->next) {
        if (worker->is_listed && (!first || worker->prepare_at < first->prepare_at))
            first = worker;
    }
    if (!first || !is_due(round, first->prepare_at))
        return false;
    prepare_worker(fleet, first);
    return true;
}

void *fleet_loop(void *argument)
{
    struct fleet *fleet = argument;
    pthread_mutex_lock(&fleet->lock);
    while (!fleet->stopping) {
        struct fleet_round round = {.fleet = fleet, .now = clock_ms(), .due = INFINITY};
        if (!do_one_step(&round))
            thread_wait_until(&fleet->changed, &fleet->lock, round.due);
    }
    pthread_mutex_unlock(&fleet->lock);
    return NULL;
}
