/*
 * The fleet's one thread. It does whatever may block or needs the scheduler, so that no caller
 * has to: it talks to NATS, tells the scheduler of slots and lost tasks, and keeps the time.
 *
 * Each step lets go of the lock, so the loop looks at everything afresh after each. Without
 * workers or tasks it sleeps for good.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "cluster/front/registry.h"

enum {
    REPUBLISH_MS = 1000, /* a ticket goes out only when a worker is free, so this is long */
    RETRY_MS = 250,
};

struct fleet_round {
    struct fleet *fleet;
    double now, due;
};

static bool is_due(struct fleet_round *round, double moment)
{
    round->due = MIN(round->due, moment);
    return moment <= round->now;
}

static void forget_silent_workers(struct fleet_round *round)
{
    for (struct fleet_worker **link = &round->fleet->workers, *worker; (worker = *link);) {
        if (!is_due(round, worker->heard_at + WORKER_SILENCE_MS)) {
            link = &worker->next;
            continue;
        }
        log_info("worker %s has left", worker->state.name);
        roster_remove(&round->fleet->queue->roster, worker->state.name);
        *link = worker->next;
        free(worker);
    }
}

static void prepare_group(struct fleet *fleet, struct device_group *group)
{
    struct error error = {0};
    group->prepare_at = INFINITY;
    pthread_mutex_unlock(&fleet->lock);
    bool ok = tickets_prepare(fleet->tickets, group->queue, &error);
    pthread_mutex_lock(&fleet->lock);
    if (!ok && !group->problem[0])
        log_warning("%s", error.message);
    group->is_prepared = ok;
    group->problem[0] = '\0';
    if (!ok) {
        group->prepare_at = clock_ms() + RETRY_MS;
        snprintf(group->problem, sizeof group->problem, "on the front, %.200s", error.message);
    }
    for (const struct fleet_worker *worker = fleet->workers; worker; worker = worker->next)
        fleet_show(fleet, worker);
}

/* A task that no worker is left to claim goes back to the queue, for other devices. */
static void shed_tasks(struct fleet *fleet, const struct device_group *group, unsigned workers)
{
    unsigned tasks = 0;
    for (struct remote_task *task = fleet->tasks; task; task = task->next) {
        if (task->group != group || task->state >= REMOTE_DROPPED)
            continue;
        if (task->state == REMOTE_OFFERED) {
            if (++tasks > group->slots)
                task->state = REMOTE_DROPPED;
        } else if (workers == 0) {
            task->state = REMOTE_CRASHED;
        }
    }
}

static void tell_scheduler(struct fleet *fleet, struct device_group *group, unsigned slots)
{
    struct scheduler *scheduler = fleet->queue->scheduler;
    bool is_new = !group->is_registered, has_lost_track = group->has_lost_track;
    group->slots = slots;
    group->is_registered = true;
    group->has_lost_track = false;
    for (struct remote_task *task = fleet->tasks; task && has_lost_track; task = task->next)
        task->state = task->group == group ? REMOTE_DROPPED : task->state;
    pthread_mutex_unlock(&fleet->lock);
    if (is_new)
        scheduler_add_runner(scheduler, &group->runner);
    scheduler_set_slots(scheduler, &group->runner, slots);
    if (has_lost_track)
        scheduler_lose(scheduler, &group->runner, 0, LOSS_INNOCENT);
    pthread_mutex_lock(&fleet->lock);
}

/* True if it let go of the lock. */
static bool update_group(struct fleet_round *round, struct device_group *group)
{
    struct fleet *fleet = round->fleet;
    unsigned workers = 0, slots = 0;
    for (const struct fleet_worker *worker = fleet->workers; worker; worker = worker->next) {
        workers += worker->group == group;
        slots += worker->group == group && group->is_prepared && worker_takes_tasks(&worker->state);
    }
    if (slots != group->slots || !group->is_registered || group->has_lost_track) {
        tell_scheduler(fleet, group, slots);
        return true;
    }
    if (workers > 0 && is_due(round, group->prepare_at)) {
        prepare_group(fleet, group);
        return true;
    }
    shed_tasks(fleet, group, workers);
    return false;
}

static void lose_task(struct fleet *fleet, struct remote_task *task)
{
    struct remote_task lost = *task;
    fleet_remove_task(fleet, task);
    pthread_mutex_unlock(&fleet->lock);
    scheduler_lose(fleet->queue->scheduler, &lost.group->runner, lost.id,
                   lost.state == REMOTE_CRASHED ? LOSS_CULPRIT : LOSS_INNOCENT);
    pthread_mutex_lock(&fleet->lock);
}

/* A spare ticket costs one refused claim. */
static void publish_task(struct fleet_round *round, struct remote_task *task)
{
    struct device_group *group = task->group;
    uint64_t id = task->id;
    if (task->was_published)
        group->prepare_at = MIN(group->prepare_at, round->now + RETRY_MS);
    task->was_published = true;
    task->publish_at = round->now + REPUBLISH_MS;
    pthread_mutex_unlock(&round->fleet->lock);
    tickets_publish(round->fleet->tickets, group->queue, id);
    pthread_mutex_lock(&round->fleet->lock);
}

/* Slots come before losses, so that a lost task is not sent back to a group that has gone. */
static bool do_one_step(struct fleet_round *round)
{
    struct fleet *fleet = round->fleet;
    forget_silent_workers(round);
    for (struct device_group *group = fleet->groups; group; group = group->next) {
        if (update_group(round, group))
            return true;
    }
    for (struct remote_task *task = fleet->tasks; task; task = task->next) {
        if (task->state >= REMOTE_DROPPED)
            lose_task(fleet, task);
        else if (is_due(round, task->publish_at))
            publish_task(round, task);
        else
            continue;
        return true;
    }
    return false;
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
