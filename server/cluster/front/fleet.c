/*
 * JetStream chooses the worker, and notices when one goes quiet; SQLite stays the record. The
 * scheduler sends a task only when a worker has room for it. Its ticket is published, and whoever
 * pulls that claims the task itself over HTTP.
 *
 * A task is handed out once, so no two workers ever write under the same file numbers. When a
 * ticket comes round again and the holder is silent, the task is lost, and its jobs go out afresh
 * under a new id. Whatever arrives under the old one is refused.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "cluster/front/registry.h"

enum {
    HOLDER_SILENCE_MS = TICKET_ACK_WAIT_MS * 3 / 4 /* any less, and NATS is what went wrong */
};

static void drop(struct fleet *fleet, struct remote_task *task, bool crashed)
{
    task->state = crashed ? REMOTE_CRASHED : REMOTE_DROPPED;
    pthread_cond_signal(&fleet->changed);
}

static void offer_task(struct runner *runner, uint64_t task_id, const struct bytes *encoded)
{
    struct device_group *group = CONTAINER_OF(runner, struct device_group, runner);
    struct fleet *fleet = group->fleet;
    struct remote_task *task = malloc(sizeof *task), **link = &fleet->tasks;
    if (task) {
        *task = (struct remote_task){.group = group, .id = task_id};
        bytes_append(&task->encoded, encoded->data, encoded->length);
        task->state = task->encoded.failed ? REMOTE_DROPPED : REMOTE_OFFERED;
    }
    pthread_mutex_lock(&fleet->lock);
    while (*link)
        link = &(*link)->next;
    *link = task;
    group->has_lost_track |= !task;
    pthread_cond_signal(&fleet->changed);
    pthread_mutex_unlock(&fleet->lock);
}

/* The holder hears of it in the answer to its next heartbeat. */
static void withdraw_task(struct runner *runner, uint64_t task_id, bool blames_holder)
{
    struct fleet *fleet = CONTAINER_OF(runner, struct device_group, runner)->fleet;
    pthread_mutex_lock(&fleet->lock);
    struct remote_task *task = fleet_find_task(fleet, task_id);
    if (task)
        drop(fleet, task, blames_holder && task->state != REMOTE_OFFERED);
    pthread_mutex_unlock(&fleet->lock);
}

static void abandon_task(struct runner *runner, uint64_t task_id)
{
    withdraw_task(runner, task_id, false);
}

static void give_up(struct runner *runner, uint64_t task_id)
{
    withdraw_task(runner, task_id, true);
}

static struct device_group *enter_group(struct fleet *fleet, const struct device_info *info)
{
    uint64_t id = XXH3_64bits_withSeed(info->name, strlen(info->name), info->is_gpu);
    struct device_group *group = fleet->groups;
    while (group && group->queue.group != id)
        group = group->next;
    if (group)
        return group;
    group = malloc(sizeof *group);
    if (!group)
        return NULL;
    *group = (struct device_group){
        .runner = {.info = *info, .send = offer_task, .abandon = abandon_task, .give_up = give_up},
        .next = fleet->groups,
        .fleet = fleet,
        .queue = {.front = fleet->identity, .group = id},
    };
    fleet->groups = group;
    return group;
}

static struct fleet_worker *enter_worker(struct fleet *fleet, const struct worker_state *state)
{
    struct fleet_worker *worker = fleet->workers;
    while (worker && strcmp(worker->state.name, state->name) != 0)
        worker = worker->next;
    if (worker)
        return worker;
    worker = malloc(sizeof *worker);
    if (!worker)
        return NULL;
    *worker = (struct fleet_worker){.next = fleet->workers};
    fleet->workers = worker;
    log_info("worker %s has joined, with %s", state->name, state->info.name);
    return worker;
}

/* Every call says how its worker is. That sets the number of slots, and takes no task away. */
static struct device_group *note_caller(struct fleet *fleet, const struct call *call,
                                        struct error *error)
{
    struct device_group *group = enter_group(fleet, &call->worker.info);
    struct fleet_worker *worker = group ? enter_worker(fleet, &call->worker) : NULL;
    if (!worker) {
        error_memory(error);
        return NULL;
    }
    if (worker->group != group || call->leaving ||
        worker_takes_tasks(&worker->state) != worker_takes_tasks(&call->worker))
        pthread_cond_signal(&fleet->changed);
    worker->group = group;
    worker->state = call->worker;
    worker->heard_at = call->leaving ? -INFINITY : clock_ms();
    if (fleet_show(fleet, worker))
        return group;
    error_memory(error);
    return NULL;
}

static void note_holder_alive(struct remote_task *task)
{
    task->heard_at = clock_ms();
    task->publish_at = task->heard_at + WORKER_SILENCE_MS; /* in case NATS has lost the ticket */
}

static bool is_held_by(const struct remote_task *task, const struct call *call)
{
    return task && task->state != REMOTE_OFFERED && strcmp(task->holder, call->worker.name) == 0;
}

bool fleet_heartbeat(struct fleet *fleet, const struct call *call, struct bytes *reply,
                     struct error *error)
{
    pthread_mutex_lock(&fleet->lock);
    const struct device_group *group = note_caller(fleet, call, error);
    struct remote_task *task = fleet_find_task(fleet, call->task_id);
    bool is_held = is_held_by(task, call);
    bool is_wanted = is_held || (task && task->state == REMOTE_OFFERED); /* a claim is on its way */
    if (is_held)
        note_holder_alive(task);
    pthread_mutex_unlock(&fleet->lock);

    struct message progress = {.type = MESSAGE_PROGRESS,
                               .report = {.task_id = call->task_id, .progress = call->progress}};
    if (is_held)
        scheduler_report(fleet->queue->scheduler, &progress, call->worker.name);
    if (group)
        call_answer_encode(
            &(struct call_answer){.queue = group->queue, .task_is_wanted = is_wanted}, reply);
    return group;
}

static bool hand_over(struct fleet *fleet, const struct call *call, struct bytes *reply,
                      struct error *error)
{
    struct remote_task *task = fleet_find_task(fleet, call->task_id);
    if (task && task->state == REMOTE_OFFERED) {
        task->state = REMOTE_CLAIMED;
        memcpy(task->holder, call->worker.name, sizeof task->holder);
        note_holder_alive(task);
        *reply = task->encoded;
        task->encoded = (struct bytes){0};
        return true;
    }
    if (task && clock_ms() - task->heard_at > HOLDER_SILENCE_MS) {
        log_warning("worker %s has gone silent, so its task runs again", task->holder);
        drop(fleet, task, true);
    }
    return fleet_refuse_task(error);
}

bool fleet_claim(struct fleet *fleet, const struct call *call, struct bytes *reply,
                 struct error *error)
{
    pthread_mutex_lock(&fleet->lock);
    bool ok = note_caller(fleet, call, error);
    if (ok)
        ok = hand_over(fleet, call, reply, error);
    pthread_mutex_unlock(&fleet->lock);
    return ok;
}

bool fleet_release(struct fleet *fleet, const struct call *call, struct bytes *reply,
                   struct error *error)
{
    (void)reply;
    pthread_mutex_lock(&fleet->lock);
    bool ok = note_caller(fleet, call, error);
    struct remote_task *task = fleet_find_task(fleet, call->task_id);
    if (is_held_by(task, call)) {
        if (call->crashed)
            log_warning("worker %s: %s", call->worker.name, call->worker.problem);
        drop(fleet, task, call->crashed);
    }
    pthread_mutex_unlock(&fleet->lock);
    return ok;
}

/* NATS may have come back without its store. */
static void on_connection_change(void *context)
{
    struct fleet *fleet = context;
    pthread_mutex_lock(&fleet->lock);
    for (struct device_group *group = fleet->groups; group; group = group->next)
        group->prepare_at = 0;
    pthread_cond_signal(&fleet->changed);
    pthread_mutex_unlock(&fleet->lock);
}

struct fleet *fleet_start(struct queue *queue, const struct ticket_options *options,
                          struct error *error)
{
    struct fleet *fleet = malloc(sizeof *fleet);
    if (!fleet) {
        error_memory(error);
        return NULL;
    }
    *fleet = (struct fleet){
        .queue = queue,
        .identity = call_identity(store_folder(queue->store)->fd),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    fleet->tickets = tickets_open(options, on_connection_change, fleet, error);
    if (fleet->tickets && thread_start(&fleet->thread, "fleet", fleet_loop, fleet, error))
        return fleet;
    fleet_free(fleet);
    return NULL;
}

void fleet_stop(struct fleet *fleet)
{
    if (!fleet)
        return;
    pthread_mutex_lock(&fleet->lock);
    fleet->stopping = true;
    pthread_cond_signal(&fleet->changed);
    pthread_mutex_unlock(&fleet->lock);
    pthread_join(fleet->thread, NULL);
}

void fleet_free(struct fleet *fleet)
{
    if (!fleet)
        return;
    tickets_close(fleet->tickets);
    while (fleet->tasks)
        fleet_remove_task(fleet, fleet->tasks);
    for (struct fleet_worker *worker = fleet->workers, *next; worker; worker = next) {
        next = worker->next;
        free(worker);
    }
    for (struct device_group *group = fleet->groups, *next; group; group = next) {
        next = group->next;
        free(group);
    }
    free(fleet);
}
