/*
 * A result and its files come in one request, and are taken whole or not at all. As from a local
 * worker, the scheduler hears of a result only once its files are synced. One request at a time
 * may deliver a task, and none after the one that succeeded, so a repeat never touches a file that
 * has been published.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/write_back.h"
#include "cluster/front/registry.h"

#define STEP_BYTES MIB

struct result_arrival {
    struct fleet *fleet;
    struct stream *body;
    struct column_folder *folder;
    struct message message;
    bool has_files;
};

/* Grows with what comes, so that a false length allocates nothing. */
static bool read_bytes(struct stream *body, uint64_t count, struct bytes *out, struct error *error)
{
    while (count > 0) {
        size_t wanted = MIN(count, STEP_BYTES);
        char *room = bytes_reserve(out, wanted);
        if (!room)
            return error_memory(error);
        ssize_t step = body->read(body, room, wanted, error);
        if (step < 0)
            return false;
        if (step == 0)
            return error_invalid(error, "", "the result ends too soon");
        bytes_resize(out, out->length + (size_t)step);
        count -= (uint64_t)step;
    }
    return true;
}

static bool read_message(struct result_arrival *arrival, struct error *error)
{
    struct bytes *received = &arrival->message.received;
    uint64_t length;
    if (!read_bytes(arrival->body, sizeof length, received, error))
        return false;
    memcpy(&length, received->data, sizeof length);
    bytes_resize(received, 0);
    if (!read_bytes(arrival->body, length, received, error))
        return false;
    if (!message_decode(&arrival->message, error))
        return false;
    if (arrival->message.type != MESSAGE_RESULT)
        return error_invalid(error, "", "the message is no result");
    return true;
}

static bool copy_to_file(struct stream *body, int fd, uint64_t size, struct error *error)
{
    struct bytes step = {0};
    uint64_t sent_to_disk = 0;
    bool ok = true;
    for (uint64_t offset = 0; ok && offset < size; offset += STEP_BYTES) {
        step.length = 0;
        ok = read_bytes(body, MIN(size - offset, STEP_BYTES), &step, error) &&
             file_write_at(fd, step.data, step.length, offset, error) &&
             write_back_advance(fd, &sent_to_disk, offset + step.length, error);
    }
    bytes_free(&step);
    return ok && file_sync(fd, error);
}

static bool store_file(struct result_arrival *arrival, const struct column_info *info,
                       struct error *error)
{
    char name[COLUMN_FILE_NAME_SIZE];
    if (info->file - arrival->message.report.task_id >= TASK_FILES)
        return error_invalid(error, "", "an output's file does not belong to its task");
    if (!column_check_room(arrival->folder, call_file_bytes(info), error))
        return false;
    column_file_name(info->file, name);
    arrival->has_files = true;
    int fd = openat(arrival->folder->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(error, "cannot make a file in the data folder");
    bool ok = copy_to_file(arrival->body, fd, call_file_bytes(info), error);
    close(fd);
    return ok;
}

static bool store_outputs(struct result_arrival *arrival, struct error *error)
{
    const struct report *report = &arrival->message.report;
    for (uint32_t i = 0; i < report->outcome_count; i++) {
        for (uint32_t j = 0; j < report->outcomes[i].output_count; j++) {
            const struct named_column *output = &report->outcomes[i].outputs[j];
            if (output->info.file && !store_file(arrival, &output->info, error))
                return false;
            if (!call_verify_column(output, arrival->folder, error))
                return false;
        }
    }
    return !arrival->has_files || file_sync(arrival->folder->fd, error);
}

static bool begin_arrival(struct fleet *fleet, uint64_t id, struct error *error)
{
    pthread_mutex_lock(&fleet->lock);
    struct remote_task *task = fleet_find_task(fleet, id);
    enum remote_state state = task ? task->state : REMOTE_DROPPED;
    if (state == REMOTE_CLAIMED)
        task->state = REMOTE_ARRIVING;
    pthread_mutex_unlock(&fleet->lock);
    if (state == REMOTE_ARRIVING)
        return error_set(error, ERROR_UNAVAILABLE, "the result is already arriving; try again");
    return state == REMOTE_CLAIMED || fleet_refuse_task(error);
}

/* Lets the holder try again. */
static void undo_arrival(struct fleet *fleet, uint64_t id)
{
    pthread_mutex_lock(&fleet->lock);
    struct remote_task *task = fleet_find_task(fleet, id);
    if (task)
        task->state = REMOTE_CLAIMED;
    pthread_mutex_unlock(&fleet->lock);
}

static void note_answer(struct fleet *fleet, struct fleet_worker *worker, uint64_t memory_used)
{
    if (worker->state.status == WORKER_BUSY && !fleet_has_tasks_for(fleet, worker))
        worker->state.status = WORKER_IDLE;
    worker->state.memory_used = memory_used;
    fleet_show(fleet, worker);
}

static bool report_arrival(struct result_arrival *arrival, struct error *error)
{
    struct fleet *fleet = arrival->fleet;
    struct remote_task answered = {0};
    char holder[WORKER_NAME_SIZE];
    pthread_mutex_lock(&fleet->lock);
    struct remote_task *task = fleet_find_task(fleet, arrival->message.report.task_id);
    if (task) {
        answered = *task;
        memcpy(holder, task->worker->state.name, sizeof holder);
        fleet_remove_task(fleet, task);
        note_answer(fleet, answered.worker, arrival->message.report.memory_used);
    }
    pthread_mutex_unlock(&fleet->lock);
    if (!answered.worker)
        return fleet_refuse_task(error);

    bool ok = scheduler_report(fleet->queue->scheduler, &arrival->message, holder);
    arrival->message = (struct message){0};
    if (!ok)
        scheduler_lose(fleet->queue->scheduler, &answered.worker->runner, answered.id,
                       LOSS_CULPRIT);
    return ok || fleet_refuse_task(error);
}

/* A failure leaves no file behind. */
static bool take_result(struct result_arrival *arrival, struct error *error)
{
    struct fleet *fleet = arrival->fleet;
    uint64_t id = arrival->message.report.task_id;
    if (!begin_arrival(fleet, id, error))
        return false;
    bool ok = store_outputs(arrival, error);
    if (ok)
        ok = report_arrival(arrival, error);
    if (ok)
        return true;
    if (arrival->has_files)
        store_remove_files(fleet->queue->store, id, TASK_FILES);
    undo_arrival(fleet, id);
    return false;
}

bool fleet_receive(struct fleet *fleet, struct stream *body, struct error *error)
{
    struct result_arrival arrival = {
        .fleet = fleet, .body = body, .folder = store_folder(fleet->queue->store)};
    bool ok = read_message(&arrival, error);
    if (ok)
        ok = take_result(&arrival, error);
    message_free(&arrival.message);
    return ok;
}
