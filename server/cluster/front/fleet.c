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
#include "cluster/front/crew.h"

enum {
    HOLDER_SILENCE_MS = TICKET_ACK_WAIT_MS * 3 / 4 /* any less, and NATS is what went wrong */
};

struct remote_task *fleet_find_task(struct fleet *fleet, uint64_t id)
{
    struct remote_task *task = fleet->tasks;
    while (task && task->id != id)
        task = task->next;
    return task && task->state < REMOTE_DROPPED ? task : NULL;
}

void fleet_remove_task(struct fleet *fleet, struct remote_task *task)
{
    struct remote_task **link = &fleet->tasks;
    while (*link != task)
        link = &(*link)->next;
    *link = task->next;
    bytes_free(&task->encoded);
    free(task);
}

bool fleet_refuse_task(struct error *error)
{
    return error_set(error, ERROR_NOT_FOUND, "the task has ended, or gone to another worker");
}

static void drop(struct fleet *fleet, struct remote_task *task, bool crashed)
{
    task->state = crashed ? REMOTE_CRASHED : REMOTE_DROPPED;
    pthread_cond_signal(&fleet->changed);
}

static void offer_task(struct runner *runner, uint64_t task_id, const struct bytes *encoded)
{
    struct crew *crew = CONTAINER_OF(runner, struct crew, runner);
    struct fleet *fleet = crew->fleet;
    struct remote_task *task = malloc(sizeof *task), **link = &fleet->tasks;
    if (task) {
        *task = (struct remote_task){.crew = crew, .id = task_id};
        bytes_append(&task->encoded, encoded->data, encoded->length);
        task->state = task->encoded.failed ? REMOTE_DROPPED : REMOTE_OFFERED;
    }
    pthread_mutex_lock(&fleet->lock);
    while (*link)
        link = &(*link)->next;
    *link = task;
    crew->has_lost_track |= !task;
    pthread_cond_signal(&fleet->changed);
    pthread_mutex_unlock(&fleet->lock);
}

/* The holder hears of it in the answer to its next heartbeat. */
static void withdraw_task(struct runner *runner, uint64_t task_id, bool blames_holder)
{
    struct fleet *fleet = CONTAINER_OF(runner, struct crew, runner)->fleet;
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

static struct crew *enter_crew(struct fleet *fleet, const struct device_info *info)
{
    struct ticket_line line = {fleet->identity,
                               XXH3_64bits_withSeed(info->name, strlen(info->name), info->is_gpu)};
    struct crew *crew = fleet->crews;
    while (crew && crew->line.crew != line.crew)
        crew = crew->next;
    if (!crew && (crew = malloc(sizeof *crew))) {
        *crew = (struct crew){
            {*info, false, offer_task, abandon_task, give_up}, fleet->crews, fleet, line};
        fleet->crews = crew;
    }
    return crew;
}

static struct member *enter_member(struct fleet *fleet, const struct worker_state *state)
{
    struct member *member = fleet->members;
    while (member && strcmp(member->state.name, state->name) != 0)
        member = member->next;
    if (!member && (member = malloc(sizeof *member))) {
        *member = (struct member){fleet->members};
        fleet->members = member;
        log_info("worker %s has joined, with %s", state->name, state->info.name);
    }
    return member;
}

bool fleet_show(struct fleet *fleet, const struct member *member)
{
    struct worker_state shown = member->state;
    const struct crew *crew = member->crew;
    if (!crew->is_prepared && shown.status != WORKER_BUSY) {
        shown.status = crew->problem[0] ? WORKER_DOWN : WORKER_STARTING;
        memcpy(shown.problem, crew->problem, sizeof shown.problem);
    }
    return roster_update(&fleet->queue->roster, &shown);
}

/* Every call says how its worker is. That sets the number of slots, and takes no task away. */
static struct crew *note_caller(struct fleet *fleet, const struct call *call, struct error *error)
{
    struct crew *crew = enter_crew(fleet, &call->worker.info);
    struct member *member = crew ? enter_member(fleet, &call->worker) : NULL;
    if (!member) {
        error_memory(error);
        return NULL;
    }
    if (member->crew != crew || call->leaving ||
        member_takes_tasks(&member->state) != member_takes_tasks(&call->worker))
        pthread_cond_signal(&fleet->changed);
    member->crew = crew;
    member->state = call->worker;
    member->heard_at = call->leaving ? -INFINITY : clock_ms();
    return fleet_show(fleet, member) || error_memory(error) ? crew : NULL;
}

static void note_holder_alive(struct remote_task *task)
{
    task->heard_at = clock_ms();
    task->publish_at = task->heard_at + MEMBER_SILENCE_MS; /* in case NATS has lost the ticket */
}

static bool is_held_by(const struct remote_task *task, const struct call *call)
{
    return task && task->state != REMOTE_OFFERED && strcmp(task->holder, call->worker.name) == 0;
}

bool fleet_heartbeat(struct fleet *fleet, const struct call *call, struct bytes *reply,
                     struct error *error)
{
    pthread_mutex_lock(&fleet->lock);
    const struct crew *crew = note_caller(fleet, call, error);
    struct remote_task *task = fleet_find_task(fleet, call->task_id);
    bool is_held = is_held_by(task, call);
    bool is_wanted = is_held || (task && task->state == REMOTE_OFFERED); /* a claim is on its way */
    if (is_held)
        note_holder_alive(task);
    pthread_mutex_unlock(&fleet->lock);

    struct message progress = {MESSAGE_PROGRESS, .report = {call->task_id, call->progress}};
    if (is_held)
        scheduler_report(fleet->queue->scheduler, &progress, call->worker.name);
    if (crew)
        call_answer_encode(&(struct call_answer){crew->line, is_wanted}, reply);
    return crew;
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
    bool ok = note_caller(fleet, call, error) && hand_over(fleet, call, reply, error);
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
    for (struct crew *crew = fleet->crews; crew; crew = crew->next)
        crew->prepare_at = 0;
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
    if (fleet->tickets && thread_start(&fleet->keeper, "fleet", fleet_keep, fleet, error))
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
    pthread_join(fleet->keeper, NULL);
}

void fleet_free(struct fleet *fleet)
{
    if (!fleet)
        return;
    tickets_close(fleet->tickets);
    while (fleet->tasks)
        fleet_remove_task(fleet, fleet->tasks);
    for (struct member *member = fleet->members, *next; member; member = next) {
        next = member->next;
        free(member);
    }
    for (struct crew *crew = fleet->crews, *next; crew; crew = next) {
        next = crew->next;
        free(crew);
    }
    free(fleet);
}
