/* One device of a remote worker: how it stands, and the tasks that its process is computing. */
#include "cluster/remote/remote_device.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"

static void announce(struct remote_device *device)
{
    device->has_news = true;
    pthread_cond_broadcast(&device->changed);
}

static void note_problem(struct remote_device *device, const char *problem)
{
    snprintf(device->problem, sizeof device->problem, "%.255s", problem);
}

static void set_ready(void *owner, bool is_ready)
{
    struct remote_device *device = owner;
    pthread_mutex_lock(&device->lock);
    device->process_status = is_ready ? WORKER_IDLE : WORKER_DOWN;
    announce(device);
    pthread_mutex_unlock(&device->lock);
}

static void note_wait(struct task_lane *lane, enum turn_wait waiting_for)
{
    if (lane->task.waiting_for != waiting_for)
        announce(lane->device);
    lane->task.waiting_for = waiting_for;
}

void remote_device_note_wait(struct task_lane *lane, enum turn_wait waiting_for)
{
    pthread_mutex_lock(&lane->device->lock);
    note_wait(lane, waiting_for);
    pthread_mutex_unlock(&lane->device->lock);
}

static void end_computation(struct task_lane *lane)
{
    lane->result = NULL;
    pthread_cond_signal(&lane->changed);
}

static bool hear(void *owner, struct message *message)
{
    struct remote_device *device = owner;
    pthread_mutex_lock(&device->lock);
    struct task_lane *lane = device->lanes;
    while (lane && !(lane->result && lane->task.id == message->report.task_id))
        lane = lane->next;
    if (lane) {
        lane->task.progress = message->report.progress;
        note_wait(lane, message->report.waiting_for);
    }
    if (lane && message->type == MESSAGE_RESULT) {
        *lane->result = *message;
        lane->is_answered = true;
        end_computation(lane);
    } else {
        message_free(message);
    }
    pthread_mutex_unlock(&device->lock);
    return lane;
}

static void lose(void *owner, const char *problem, uint64_t culprit, enum loss others)
{
    struct remote_device *device = owner;
    log_warning("%s: %s", device->name, problem);
    pthread_mutex_lock(&device->lock);
    note_problem(device, problem);
    for (struct task_lane *lane = device->lanes; lane; lane = lane->next) {
        if (lane->result) {
            lane->loss = lane->task.id == culprit ? LOSS_CULPRIT : others;
            end_computation(lane);
        }
    }
    announce(device);
    pthread_mutex_unlock(&device->lock);
}

/* Called with the lock. */
static void await_end(struct task_lane *lane, struct message *result)
{
    struct remote_device *device = lane->device;
    bool is_abandoned = false;
    lane->result = result;
    while (lane->result && !device->stopping) {
        if (lane->is_unwanted && !is_abandoned) {
            supervisor_abandon(device->supervisor, lane->task.id);
            is_abandoned = true;
        }
        pthread_cond_wait(&lane->changed, &device->lock);
    }
    lane->result = NULL;
}

bool remote_device_compute(struct task_lane *lane, const struct message *task,
                           struct message *result, struct error *error)
{
    struct remote_device *device = lane->device;
    pthread_mutex_lock(&device->lock);
    lane->is_answered = false;
    lane->loss = LOSS_UNCLAIMED;
    if (supervisor_send(device->supervisor, &task->received))
        await_end(lane, result);
    pthread_mutex_unlock(&device->lock);
    if (lane->is_answered)
        return true;
    if (device->stopping)
        return error_set(error, ERROR_CANCELLED, "the worker is stopping");
    return error_set(error, ERROR_WORKER_CRASHED, "the device's process failed");
}

struct call remote_device_describe(struct remote_device *device, bool lists_tasks)
{
    bool is_busy = false;
    pthread_mutex_lock(&device->lock);
    struct call call = {.worker = supervisor_describe(device->supervisor), .loss = LOSS_INNOCENT};
    for (const struct task_lane *lane = device->lanes; lane; lane = lane->next) {
        is_busy |= lane->task.id != 0;
        if (lane->task.id && lists_tasks)
            call.tasks[call.task_count++] = lane->task;
    }
    call.worker.status =
        device->process_status == WORKER_IDLE ? device->pull_status : device->process_status;
    if (call.worker.status == WORKER_IDLE && is_busy)
        call.worker.status = WORKER_BUSY;
    memcpy(call.worker.problem, device->problem, sizeof call.worker.problem);
    pthread_mutex_unlock(&device->lock);
    return call;
}

void remote_device_note_pulling(struct remote_device *device, const char *problem)
{
    enum worker_status status = problem ? WORKER_DOWN : WORKER_IDLE;
    pthread_mutex_lock(&device->lock);
    if (problem)
        note_problem(device, problem);
    if (device->pull_status != status) {
        if (problem)
            log_warning("%s: %s", device->name, problem);
        device->pull_status = status;
        announce(device);
    }
    pthread_mutex_unlock(&device->lock);
}

void remote_device_note_refusal(struct remote_device *device, const struct error *reason)
{
    if (atomic_flag_test_and_set(&device->worker->was_refused))
        return;
    device->worker->refusal = *reason;
    kill(getpid(), SIGTERM);
}

bool remote_device_pause(struct remote_device *device, double ms)
{
    double deadline = clock_ms() + ms;
    pthread_mutex_lock(&device->lock);
    while (!device->stopping && clock_ms() < deadline)
        thread_wait_until(&device->changed, &device->lock, deadline);
    bool goes_on = !device->stopping;
    pthread_mutex_unlock(&device->lock);
    return goes_on;
}

/* A name outlasts a restart, and tells apart the workers of one host. */
static void name_device(struct remote_device *device, uint32_t index)
{
    char host[65] = "";
    if (gethostname(host, sizeof host - 1) != 0)
        strcpy(host, "worker");
    snprintf(device->name, sizeof device->name, "%s-%06x/%u", host,
             (unsigned)(call_identity(device->worker->cache.folder.fd) & 0xffffff), index);
}

bool remote_device_open(struct remote_device *device, struct remote_worker *worker, uint32_t index,
                        const struct device_info *info, struct error *error)
{
    *device = (struct remote_device){
        .worker = worker,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .process_status = WORKER_STARTING,
        .pull_status = WORKER_STARTING,
    };
    name_device(device, index);
    log_info("computing on %s (%s) as %s", info->name, device_type_name(info), device->name);
    device->pull_client = front_client_open(&worker->front, &device->stopping, error);
    if (!device->pull_client)
        return false;
    device->heartbeat_client = front_client_open(&worker->front, NULL, error);
    if (!device->heartbeat_client)
        return false;

    struct supervisor_options options = {
        .name = device->name,
        .device = worker->options.queue->device,
        .info = *info,
        .folder_fd = worker->cache.folder.fd,
        .patience_s = worker->options.queue->scheduler.hang_timeout_s,
        .hooks = {.owner = device, .set_ready = set_ready, .hear = hear, .lose = lose},
    };
    options.device.index = index;
    device->supervisor = supervisor_start(&options, error);
    return device->supervisor;
}

void remote_device_interrupt(struct remote_device *device)
{
    pthread_mutex_lock(&device->lock);
    device->stopping = true;
    for (struct task_lane *lane = device->lanes; lane; lane = lane->next) {
        lane->is_unwanted = true;
        pthread_cond_signal(&lane->changed);
    }
    pthread_cond_broadcast(&device->changed);
    pthread_mutex_unlock(&device->lock);
    if (device->supervisor)
        supervisor_stop(device->supervisor);
}

void remote_device_close(struct remote_device *device)
{
    if (device->supervisor)
        supervisor_free(device->supervisor);
    front_client_close(device->pull_client);
    front_client_close(device->heartbeat_client);
}
