#include "queue/queue.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "protocol/process.h"
#include "store/records.h"
#include "store/settings.h"

static size_t kind_index(const struct kind *kind)
{
    size_t index = 0;
    while (kinds[index] && kinds[index] != kind)
        index++;
    return index;
}

static void before_commit(void *context, struct db *db)
{
    scheduler_before_commit(((struct queue *)context)->scheduler, db);
}

static double after_commit(void *context, bool committed, const struct job_change *changes,
                           size_t count)
{
    struct queue *queue = context;
    double due = scheduler_after_commit(queue->scheduler, committed, changes, count);
    for (size_t i = 0; i < count; i++) {
        _Atomic int64_t *counts = queue->counts[kind_index(changes[i].kind)];
        counts[changes[i].from]--;
        counts[changes[i].to]++;
    }
    if (queue->options.observe && count > 0)
        queue->options.observe(queue->options.observer, changes, count);
    return due;
}

static void announce(void *context, const struct job_change *changes, size_t count)
{
    waiters_note_changes(((struct queue *)context)->waiters, changes, count);
}

static bool load_counts(struct queue *queue, struct error *error)
{
    struct db *db = store_begin_read(queue->store, error);
    if (!db)
        return false;
    for (size_t i = 0; kinds[i]; i++) {
        for (enum job_status status = 0; status < JOB_ABSENT; status++)
            queue->counts[i][status] = records_count(db, kinds[i], status);
    }
    queue->paused = settings_paused(db);
    return store_end_read(queue->store, db, error);
}

static bool start_worker(struct queue *queue, uint32_t index, const struct device_info *info,
                         struct error *error)
{
    struct supervisor_options options = {
        .device = queue->options.device,
        .info = *info,
        .folder_fd = store_folder(queue->store)->fd,
        .patience_s = queue->options.scheduler.hang_timeout_s,
        .roster = &queue->roster,
    };
    options.device.index = index;
    if (!local_worker_start(&queue->workers[queue->worker_count], queue->scheduler, options, error))
        return false;
    queue->worker_count++;
    log_info("computing on %s (%s)", info->name, device_type_name(info));
    return true;
}

static bool start_workers(struct queue *queue, struct error *error)
{
    const struct queue_options *options = &queue->options;
    struct device_choice choice;
    if (!process_choose_devices(&options->device, options->device_specs, options->device_spec_count,
                                &choice, error))
        return false;
    queue->unused = choice.unused;
    for (size_t i = 0; i < choice.count; i++) {
        if (!start_worker(queue, choice.indices[i], &choice.infos[i], error))
            return false;
    }
    for (size_t i = 0; i < queue->worker_count; i++)
        supervisor_await_start(queue->workers[i].supervisor);
    return true;
}

static bool start_scheduler(struct queue *queue, struct error *error)
{
    struct writer_hooks hooks = {.context = queue,
                                 .before_commit = before_commit,
                                 .after_commit = after_commit,
                                 .announce = announce};
    queue->scheduler = scheduler_create(queue->store, &queue->options.scheduler, error);
    if (!queue->scheduler)
        return false;
    queue->writer = writer_start(queue->store, &hooks, error);
    if (!queue->writer)
        return false;
    scheduler_attach(queue->scheduler, queue->writer);
    writer_wake(queue->writer); /* the last run may have left dependents unsettled */
    return true;
}

static bool start_parts(struct queue *queue, struct error *error)
{
    queue->store = store_open(queue->options.data_path, error);
    if (!queue->store)
        return false;
    if (!load_counts(queue, error))
        return false;
    queue->waiters = waiters_start(queue->options.max_waiters, error);
    if (!queue->waiters)
        return false;
    if (!start_scheduler(queue, error))
        return false;
    if (!start_workers(queue, error))
        return false;
    queue->retention =
        retention_start(queue->store, queue->writer, &queue->options.retention, error);
    return queue->retention;
}

struct queue *queue_start(const struct queue_options *options, struct error *error)
{
    struct queue *queue = malloc(sizeof *queue);
    if (!queue) {
        error_memory(error);
        return NULL;
    }
    *queue = (struct queue){.options = *options,
                            .pause_lock = PTHREAD_MUTEX_INITIALIZER,
                            .roster.lock = PTHREAD_MUTEX_INITIALIZER};
    if (start_parts(queue, error))
        return queue;
    queue_stop(queue);
    return NULL;
}

void queue_stop(struct queue *queue)
{
    retention_stop(queue->retention);
    for (size_t i = 0; i < queue->worker_count; i++)
        supervisor_stop(queue->workers[i].supervisor);
    writer_stop(queue->writer);
    scheduler_free(queue->scheduler);
    for (size_t i = 0; i < queue->worker_count; i++)
        supervisor_free(queue->workers[i].supervisor);
    waiters_stop(queue->waiters);
    store_close(queue->store);
    bytes_free(&queue->roster.workers);
    free(queue);
}

int64_t queue_count(const struct queue *queue, const struct kind *kind, enum job_status status)
{
    int64_t count = 0;
    for (size_t i = 0; kinds[i]; i++)
        count += !kind || kinds[i] == kind ? queue->counts[i][status] : 0;
    return count;
}

bool queue_check_health(struct queue *queue, struct error *error)
{
    if (!writer_check(queue->writer, error))
        return false;
    struct worker_state worker = {.problem = "no worker has joined"};
    for (size_t i = 0; roster_get(&queue->roster, i, &worker); i++) {
        if (worker_takes_tasks(&worker))
            return true;
    }
    return error_set(error, ERROR_UNAVAILABLE, "no device is working: %s",
                     worker.problem[0] ? worker.problem : "its worker is being replaced");
}

static bool change_paused(struct db *db, void *paused, struct error *error)
{
    (void)error;
    settings_set_paused(db, *(bool *)paused);
    return true;
}

/* One at a time, so that the flag ends up as the last commit left the database. */
bool queue_set_paused(struct queue *queue, bool paused, struct error *error)
{
    pthread_mutex_lock(&queue->pause_lock);
    bool ok = writer_run(queue->writer, change_paused, &paused, false, error);
    if (ok)
        queue->paused = paused;
    pthread_mutex_unlock(&queue->pause_lock);
    return ok;
}

static bool cancel_job(struct db *db, void *id, struct error *error)
{
    jobs_cancel(db, *(int64_t *)id);
    return jobs_status(db, *(int64_t *)id) != JOB_ABSENT || jobs_not_found(*(int64_t *)id, error);
}

bool queue_cancel(struct queue *queue, int64_t id, struct error *error)
{
    return writer_run(queue->writer, cancel_job, &id, false, error);
}

static bool delete_job(struct db *db, void *id, struct error *error)
{
    return jobs_delete(db, *(int64_t *)id, error);
}

bool queue_delete(struct queue *queue, int64_t id, struct error *error)
{
    return writer_run(queue->writer, delete_job, &id, false, error);
}

/* Listening before looking leaves no moment in which an ending could be missed. */
void queue_wait(struct queue *queue, struct waiter *waiter)
{
    int64_t first = waiter->first_job;
    size_t count = waiter->job_count;
    struct error ignored; /* at worst the wait lasts until its deadline */
    waiters_add(queue->waiters, waiter);
    struct db *db = store_begin_read(queue->store, &ignored);
    if (!db)
        return;
    for (size_t i = 0; i < count; i++) {
        int64_t id = first + (int64_t)i;
        struct job_change now = {.id = id, .to = jobs_status(db, id)};
        if (store_ok(db))
            waiters_note_changes(queue->waiters, &now, 1);
    }
    store_end_read(queue->store, db, &ignored);
}
