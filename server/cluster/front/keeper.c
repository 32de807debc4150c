/*
 * The fleet's one thread. It does whatever may block or needs the scheduler, so that no caller
 * has to: it talks to NATS, tells the scheduler of slots and lost tasks, and keeps the time.
 *
 * Each chore lets go of the lock, so the keeper looks at everything afresh after each. Without
 * workers or tasks it sleeps for good.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "cluster/front/crew.h"

enum {
    REPUBLISH_MS = 1000, /* a ticket goes out only when a worker is free, so this is long */
    RETRY_MS = 250,
};

struct round {
    struct fleet *fleet;
    double now, due;
};

static bool is_due(struct round *round, double moment)
{
    round->due = MIN(round->due, moment);
    return moment <= round->now;
}

static void forget_silent_members(struct round *round)
{
    for (struct member **link = &round->fleet->members, *member; (member = *link);) {
        if (!is_due(round, member->heard_at + MEMBER_SILENCE_MS)) {
            link = &member->next;
            continue;
        }
        log_info("worker %s has left", member->state.name);
        roster_remove(&round->fleet->queue->roster, member->state.name);
        *link = member->next;
        free(member);
    }
}

static void prepare_crew(struct fleet *fleet, struct crew *crew)
{
    struct error error = {0};
    crew->prepare_at = INFINITY;
    pthread_mutex_unlock(&fleet->lock);
    bool ok = tickets_prepare(fleet->tickets, crew->line, &error);
    pthread_mutex_lock(&fleet->lock);
    if (!ok && !crew->problem[0])
        log_warning("%s", error.message);
    crew->is_prepared = ok;
    crew->problem[0] = '\0';
    if (!ok) {
        crew->prepare_at = clock_ms() + RETRY_MS;
        snprintf(crew->problem, sizeof crew->problem, "on the front, %.200s", error.message);
    }
    for (const struct member *member = fleet->members; member; member = member->next)
        fleet_show(fleet, member);
}

/* A task that no worker is left to claim goes back to the queue, for other devices. */
static void shed_tasks(struct fleet *fleet, const struct crew *crew, unsigned workers)
{
    unsigned tasks = 0;
    for (struct remote_task *task = fleet->tasks; task; task = task->next) {
        if (task->crew != crew || task->state >= REMOTE_DROPPED)
            continue;
        if (task->state == REMOTE_OFFERED ? ++tasks > crew->slots : workers == 0)
            task->state = task->state == REMOTE_OFFERED ? REMOTE_DROPPED : REMOTE_CRASHED;
    }
}

static void tell_scheduler(struct fleet *fleet, struct crew *crew, unsigned slots)
{
    struct scheduler *scheduler = fleet->queue->scheduler;
    bool is_new = !crew->is_registered, has_lost_track = crew->has_lost_track;
    crew->slots = slots;
    crew->is_registered = true;
    crew->has_lost_track = false;
    for (struct remote_task *task = fleet->tasks; task && has_lost_track; task = task->next)
        task->state = task->crew == crew ? REMOTE_DROPPED : task->state;
    pthread_mutex_unlock(&fleet->lock);
    if (is_new)
        scheduler_add_runner(scheduler, &crew->runner);
    scheduler_set_slots(scheduler, &crew->runner, slots);
    if (has_lost_track)
        scheduler_lose(scheduler, &crew->runner, 0, false);
    pthread_mutex_lock(&fleet->lock);
}

/* True if there was a chore. */
static bool tend_crew(struct round *round, struct crew *crew)
{
    struct fleet *fleet = round->fleet;
    unsigned workers = 0, slots = 0;
    for (const struct member *member = fleet->members; member; member = member->next) {
        workers += member->crew == crew;
        slots += member->crew == crew && crew->is_prepared && member_takes_tasks(&member->state);
    }
    if (slots != crew->slots || !crew->is_registered || crew->has_lost_track) {
        tell_scheduler(fleet, crew, slots);
        return true;
    }
    if (workers > 0 && is_due(round, crew->prepare_at)) {
        prepare_crew(fleet, crew);
        return true;
    }
    shed_tasks(fleet, crew, workers);
    return false;
}

static void lose_task(struct fleet *fleet, struct remote_task *task)
{
    struct remote_task lost = *task;
    fleet_remove_task(fleet, task);
    pthread_mutex_unlock(&fleet->lock);
    scheduler_lose(fleet->queue->scheduler, &lost.crew->runner, lost.id,
                   lost.state == REMOTE_CRASHED);
    pthread_mutex_lock(&fleet->lock);
}

/* A spare ticket costs one refused claim. */
static void publish_task(struct round *round, struct remote_task *task)
{
    struct crew *crew = task->crew;
    uint64_t id = task->id;
    if (task->was_published)
        crew->prepare_at = MIN(crew->prepare_at, round->now + RETRY_MS);
    task->was_published = true;
    task->publish_at = round->now + REPUBLISH_MS;
    pthread_mutex_unlock(&round->fleet->lock);
    tickets_publish(round->fleet->tickets, crew->line, id);
    pthread_mutex_lock(&round->fleet->lock);
}

/* Slots come before losses, so that a lost task is not sent back to a crew that has gone. */
static bool do_one_chore(struct round *round)
{
    struct fleet *fleet = round->fleet;
    forget_silent_members(round);
    for (struct crew *crew = fleet->crews; crew; crew = crew->next) {
        if (tend_crew(round, crew))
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

void *fleet_keep(void *argument)
{
    struct fleet *fleet = argument;
    pthread_mutex_lock(&fleet->lock);
    while (!fleet->stopping) {
        struct round round = {fleet, clock_ms(), INFINITY};
        if (!do_one_chore(&round))
            thread_wait_until(&fleet->changed, &fleet->lock, round.due);
    }
    pthread_mutex_unlock(&fleet->lock);
    return NULL;
}
