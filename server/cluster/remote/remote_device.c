/* One device of a remote worker: how it stands, and the tasks that its process is computing. */
#include "cluster/remote/remote_device.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"

/* A task that the process has been sent. It lives on the stack of the thread that waits for it. */
struct computation {
    struct computation *next;
    uint64_t task_id;
    struct message *result;
    bool is_answered, is_lost;
};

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

static bool hear(void *owner, struct message *message)
{
    struct remote_device *device = owner;
    pthread_mutex_lock(&device->lock);
    struct computation *computation = device->computations;
    while (computation && computation->task_id != message->report.task_id)
        computation = computation->next;
    bool is_awaited = computation && !computation->is_answered;
    if (message->report.task_id == device->task_id)
        device->progress = message->report.progress;
    if (is_awaited && message->type == MESSAGE_RESULT) {
        *computation->result = *message;
        computation->is_answered = true;
        pthread_cond_broadcast(&device->changed);
    } else {
        message_free(message);
    }
    pthread_mutex_unlock(&device->lock);
    return is_awaited;
}

static void lose(void *owner, const char *problem, uint64_t culprit, enum loss others)
{
    (void)culprit, (void)others; /* it has one task at a time */
    struct remote_device *device = owner;
    log_warning("%s: %s", device->name, problem);
    pthread_mutex_lock(&device->lock);
    note_problem(device, problem);
    for (struct computation *each = device->computations; each; each = each->next)
        each->is_lost = true;
    announce(device);
    pthread_mutex_unlock(&device->lock);
}

/* Called with the lock. */
static void await_end(struct remote_device *device, struct computation *computation)
{
    bool is_abandoned = false;
    computation->next = device->computations;
    device->computations = computation;
    while (!computation->is_answered && !computation->is_lost && !device->stopping) {
        if (device->is_unwanted && !is_abandoned) {
            supervisor_abandon(device->supervisor, computation->task_id);
            is_abandoned = true;
        }
        pthread_cond_wait(&device->changed, &device->lock);
    }
    struct computation **link = &device->computations;
    while (*link != computation)
        link = &(*link)->next;
    *link = computation->next;
}

bool remote_device_compute(struct remote_device *device, const struct message *task,
                           struct message *result, struct error *error)
{
    struct computation computation = {.task_id = task->task.id, .result = result};
    pthread_mutex_lock(&device->lock);
    if (supervisor_send(device->supervisor, &task->received))
        await_end(device, &computation);
    bool stopping = device->stopping;
    pthread_mutex_unlock(&device->lock);
    if (computation.is_answered)
        return true;
    if (stopping)
        return error_set(error, ERROR_CANCELLED, "the worker is stopping");
    return error_set(error, ERROR_WORKER_CRASHED, "the device's process failed");
}

static enum worker_status overall_status(const struct remote_device *device)
{
    if (device->process_status != WORKER_IDLE)
        return device->process_status;
    return device->ticket ? WORKER_BUSY : device->pull_status;
}

struct call remote_device_describe(struct remote_device *device)
{
    pthread_mutex_lock(&device->lock);
    struct call call = {
        .worker = supervisor_describe(device->supervisor),
        .task_id = device->task_id,
        .progress = device->progress,
    };
    call.worker.status = overall_status(device);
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
    device->client = front_client_open(&worker->front, &device->is_unwanted, error);
    if (!device->client)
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
    device->is_unwanted = true;
    pthread_cond_broadcast(&device->changed);
    pthread_mutex_unlock(&device->lock);
    if (device->supervisor)
        supervisor_stop(device->supervisor);
}

void remote_device_close(struct remote_device *device)
{
    if (device->supervisor)
        supervisor_free(device->supervisor);
    front_client_close(device->client);
    front_client_close(device->heartbeat_client);
}
