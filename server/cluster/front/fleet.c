/*
 * The scheduler chooses the worker, and SQLite stays the record. A task's ticket is published to
 * that worker, which then claims the task itself over HTTP.
 *
 * A task is handed out once, so no two workers ever write under the same file numbers. When no
 * heartbeat has named it for a while, it is lost, and its jobs go out afresh under a new id.
 * Whatever arrives under the old one is refused.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "cluster/front/registry.h"

enum {
    RECHECK_MS = 5000
};

static void offer_task(struct runner *runner, uint64_t task_id, const struct bytes *encoded)
{
    struct fleet_worker *worker = CONTAINER_OF(runner, struct fleet_worker, runner);
    struct fleet *fleet = worker->fleet;
    struct remote_task *task = malloc(sizeof *task), **link = &fleet->tasks;
    if (task) {
        *task = (struct remote_task){.worker = worker, .id = task_id, .loss = LOSS_UNCLAIMED};
        bytes_append(&task->encoded, encoded->data, encoded->length);
        task->state = task->encoded.failed ? REMOTE_DROPPED : REMOTE_OFFERED;
    }
    pthread_mutex_lock(&fleet->lock);
    while (*link)
        link = &(*link)->next;
    *link = task;
    worker->has_lost_track |= !task;
    pthread_cond_signal(&fleet->changed);
    pthread_mutex_unlock(&fleet->lock);
}

/* The holder hears of it in the answer to its next heartbeat. */
static void withdraw_task(struct runner *runner, uint64_t task_id, enum loss loss)
{
    struct fleet *fleet = CONTAINER_OF(runner, struct fleet_worker, runner)->fleet;
    pthread_mutex_lock(&fleet->lock);
    struct remote_task *task = fleet_find_task(fleet, task_id);
    if (task)
        fleet_drop_task(fleet, task, loss);
    pthread_mutex_unlock(&fleet->lock);
}

static void abandon_task(struct runner *runner, uint64_t task_id)
{
    withdraw_task(runner, task_id, LOSS_INNOCENT);
}

static void give_up(struct runner *runner, uint64_t task_id)
{
    withdraw_task(runner, task_id, LOSS_CULPRIT);
}

static struct fleet_worker *add_worker(struct fleet *fleet, const struct device_info *info)
{
    struct fleet_worker *worker = malloc(sizeof *worker);
    if (!worker)
        return NULL;
    *worker = (struct fleet_worker){
        .runner = {.info = *info,
                   .is_remote = true,
                   .send = offer_task,
                   .abandon = abandon_task,
                   .give_up = give_up},
        .next = fleet->workers,
        .fleet = fleet,
    };
    fleet->workers = worker;
    return worker;
}

static struct fleet_worker *enter_worker(struct fleet *fleet, const struct worker_state *state)
{
    const struct device_info *info = &state->info;
    uint64_t id = XXH3_64bits_withSeed(info->name, strlen(info->name), info->is_gpu);
    id = XXH3_64bits_withSeed(state->name, strlen(state->name), id);
    struct fleet_worker *worker = fleet->workers, *vacant = NULL;
    for (; worker && worker->queue.device != id; worker = worker->next) {
        const struct device_info *former = &worker->runner.info;
        if (!worker->is_listed && !worker->is_up && former->is_gpu == info->is_gpu &&
            former->units == info->units && strcmp(former->name, info->name) == 0)
            vacant = worker;
    }
    worker = worker ?: vacant ?: add_worker(fleet, info);
    if (worker && !worker->is_listed) {
        log_info("worker %s has joined, with %s", state->name, info->name);
        worker->queue = (struct ticket_queue){.front = fleet->identity, .device = id};
        worker->is_listed = true;
        worker->is_prepared = false;
        worker->prepare_at = 0;
        pthread_cond_signal(&fleet->changed);
    }
    return worker;
}

/* Every call says how its worker is. That decides whether it gets tasks, and takes none away. */
static struct fleet_worker *note_caller(struct fleet *fleet, const struct call *call,
                                        struct error *error)
{
    struct fleet_worker *worker = enter_worker(fleet, &call->worker);
    if (!worker) {
        error_memory(error);
        return NULL;
    }
    worker->state = call->worker;
    worker->heard_at = call->leaving ? -INFINITY : clock_ms();
    if (!worker_takes_tasks(&worker->state)) /* perhaps because its consumer has expired */
        worker->prepare_at = MIN(worker->prepare_at, clock_ms() + RECHECK_MS);
    if (call->leaving || !worker->is_up || !worker_takes_tasks(&worker->state))
        pthread_cond_signal(&fleet->changed);
    if (fleet_show(fleet, worker))
        return worker;
    error_memory(error);
    return NULL;
}

static struct remote_task *find_held_task(struct fleet *fleet, const struct fleet_worker *holder,
                                          uint64_t id)
{
    struct remote_task *task = fleet_find_task(fleet, id);
    return task && task->worker == holder && task->state != REMOTE_OFFERED ? task : NULL;
}

bool fleet_heartbeat(struct fleet *fleet, const struct call *call, struct bytes *reply,
                     struct error *error)
{
    struct call_answer answer = {0};
    pthread_mutex_lock(&fleet->lock);
    const struct fleet_worker *worker = note_caller(fleet, call, error);
    for (uint32_t i = 0; worker && i < call->task_count; i++) {
        struct remote_task *task = find_held_task(fleet, worker, call->tasks[i].id);
        if (task)
            task->heard_at = worker->heard_at;
        else
            answer.unwanted[answer.unwanted_count++] = call->tasks[i].id;
    }
    if (worker)
        answer.queue = worker->queue;
    pthread_mutex_unlock(&fleet->lock);
    if (!worker)
        return false;

    for (const struct call_task *task = call->tasks; task < call->tasks + call->task_count;
         task++) {
        struct message progress = {.type = MESSAGE_PROGRESS,
                                   .report = {.task_id = task->id,
                                              .progress = task->progress,
                                              .waiting_for = task->waiting_for}};
        scheduler_report(fleet->queue->scheduler, &progress, call->worker.name);
    }
    call_answer_encode(&answer, reply);
    return true;
}

bool fleet_claim(struct fleet *fleet, const struct call *call, struct bytes *reply,
                 struct error *error)
{
    pthread_mutex_lock(&fleet->lock);
    const struct fleet_worker *worker = note_caller(fleet, call, error);
    struct remote_task *task = fleet_find_task(fleet, call->task_id);
    bool ok = task && task->worker == worker && task->state == REMOTE_OFFERED;
    if (ok) {
        task->state = REMOTE_CLAIMED;
        task->heard_at = clock_ms();
        *reply = task->encoded;
        task->encoded = (struct bytes){0};
    }
    pthread_mutex_unlock(&fleet->lock);
    return ok || (worker && fleet_refuse_task(error));
}

bool fleet_release(struct fleet *fleet, const struct call *call, struct bytes *reply,
                   struct error *error)
{
    (void)reply;
    pthread_mutex_lock(&fleet->lock);
    const struct fleet_worker *worker = note_caller(fleet, call, error);
    for (struct remote_task *task = fleet->tasks; task; task = task->next) {
        if (task->worker != worker || !(call->leaving || task->id == call->task_id))
            continue;
        if (call->loss >= LOSS_SUSPECT)
            log_warning("worker %s: %s", call->worker.name, call->worker.problem);
        fleet_drop_task(fleet, task, call->loss);
    }
    pthread_mutex_unlock(&fleet->lock);
    return worker;
}

/* NATS may have come back without its store. */
static void on_connection_change(void *context)
{
    struct fleet *fleet = context;
    pthread_mutex_lock(&fleet->lock);
    for (struct fleet_worker *worker = fleet->workers; worker; worker = worker->next)
        worker->prepare_at = 0;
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
    free(fleet);
}
