/*
 * The working thread keeps the device's process alive, pulls tickets and runs their tasks. It
 * may be held up for long by a transfer, so a second thread renews the ticket,
 * sends heartbeats, and learns from their answers when a task is no longer wanted.
 *
 * A device pulls a ticket only while its device is up and the front answers.
 */
#include "cluster/remote/remote_device.h"

#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"

enum {
    BUSY_HEARTBEAT_MS = 250, /* also how long a cancel takes to arrive */
    IDLE_HEARTBEAT_MS = 1000,
    LONGEST_PAUSE_MS = 10000,
};

struct call remote_device_describe(struct remote_device *device)
{
    pthread_mutex_lock(&device->lock);
    struct call call = device->call;
    pthread_mutex_unlock(&device->lock);
    return call;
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

static void set_status(struct remote_device *device, enum worker_status status, const char *problem)
{
    struct worker_state *state = &device->call.worker;
    pthread_mutex_lock(&device->lock);
    if (problem && state->status != WORKER_DOWN)
        log_warning("%s: %s", state->name, problem);
    if (problem)
        snprintf(state->problem, sizeof state->problem, "%.255s", problem);
    if (state->status != status) {
        device->has_news = true;
        pthread_cond_broadcast(&device->changed);
    }
    state->status = status;
    state->pid = device->process.pid;
    pthread_mutex_unlock(&device->lock);
}

void remote_device_take_down(struct remote_device *device, const char *problem)
{
    char how[128] = "";
    if (device->process.pid > 0)
        process_stop(&device->process, how, sizeof how);
    device->pause_ms = fmin(2 * device->pause_ms + REMOTE_RETRY_MS, LONGEST_PAUSE_MS);
    pthread_mutex_lock(&device->lock);
    device->call.worker.restarts++;
    device->call.worker.memory_used = 0;
    pthread_mutex_unlock(&device->lock);
    set_status(device, WORKER_DOWN, problem ? problem : how);
}

static bool start_process(struct remote_device *device, struct error *error)
{
    const struct remote_worker *worker = device->worker;
    double patience_s = worker->options.queue->scheduler.hang_timeout_s;
    struct timeval patience = {(time_t)patience_s + 1, 0};
    struct process process;
    if (!process_start(&process, &device->setup, worker->cache.folder.fd, patience_s, error))
        return false;
    device->process = process;
    if (setsockopt(process.socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0)
        return error_errno(error, "cannot set a timeout");
    return process_await_device(&process, &device->call.worker.info, error);
}

/* An idle process has nothing to say, so a socket that can be read has been closed. */
static bool is_alive(struct remote_device *device)
{
    if (device->process.pid > 0 && poll(&(struct pollfd){device->process.socket, POLLIN}, 1, 0))
        remote_device_take_down(device, NULL);
    return device->process.pid > 0;
}

/* False if the device is stopping. */
static bool bring_up(struct remote_device *device)
{
    while (!is_alive(device) && remote_device_pause(device, device->pause_ms)) {
        struct error error;
        if (!start_process(device, &error))
            remote_device_take_down(device, error.message);
    }
    return remote_device_pause(device, 0);
}

static bool await_queue(struct remote_device *device, struct ticket_queue *queue)
{
    pthread_mutex_lock(&device->lock);
    while (!device->knows_queue && !device->stopping)
        pthread_cond_wait(&device->changed, &device->lock);
    *queue = device->queue;
    bool goes_on = !device->stopping;
    pthread_mutex_unlock(&device->lock);
    return goes_on;
}

static void hold_ticket(struct remote_device *device, struct ticket *ticket)
{
    struct worker_state *state = &device->call.worker;
    pthread_mutex_lock(&device->lock);
    device->ticket = ticket;
    if (ticket || !device->stopping) /* else it is released in the farewell */
        device->call.task_id = ticket ? ticket_task(ticket) : 0;
    device->call.progress = 0;
    device->is_unwanted = device->stopping;
    if (state->status != WORKER_DOWN)
        state->status = ticket ? WORKER_BUSY : WORKER_IDLE;
    pthread_mutex_unlock(&device->lock);
}

static void use_ticket(struct remote_device *device, struct ticket *ticket)
{
    hold_ticket(device, ticket);
    bool used =
        !device->is_unwanted && is_alive(device) && claimed_task_run(device, ticket_task(ticket));
    hold_ticket(device, NULL);
    ticket_finish(ticket, used);
    if (!used)
        remote_device_pause(device, REMOTE_RETRY_MS);
}

/* Serves one queue until the device stops, the front names another, or NATS fails. */
static bool serve_queue(struct remote_device *device, struct ticket_queue queue,
                        struct error *error)
{
    struct tickets *tickets = device->worker->tickets;
    struct ticket_reader *reader =
        tickets_check(tickets, error) ? ticket_reader_open(tickets, queue, error) : NULL;
    struct ticket_queue current;
    bool ok = reader;
    while (ok && bring_up(device) && await_queue(device, &current) &&
           memcmp(&current, &queue, sizeof queue) == 0) {
        struct ticket *ticket = NULL;
        set_status(device, WORKER_IDLE, NULL);
        ok =
            ticket_reader_next(reader, &ticket, error) && (ticket || tickets_check(tickets, error));
        if (ticket)
            use_ticket(device, ticket);
    }
    ticket_reader_close(reader);
    return ok;
}

static void *work(void *argument)
{
    struct remote_device *device = argument;
    struct ticket_queue queue;
    for (unsigned failures = 0; bring_up(device) && await_queue(device, &queue);) {
        struct error error;
        if (serve_queue(device, queue, &error))
            continue;
        if (error.code == ERROR_UNAUTHORIZED)
            remote_worker_refused(device->worker, &error);
        if (failures++ > 0) /* at first, the front may still be making the consumer */
            set_status(device, WORKER_DOWN, error.message);
        remote_device_pause(device, REMOTE_RETRY_MS);
    }
    if (device->process.pid > 0)
        process_stop(&device->process, NULL, 0);
    return NULL;
}

static bool send_heartbeat(struct remote_device *device, const struct call *call,
                           struct call_answer *answer, struct error *error)
{
    struct bytes reply = {0};
    bool ok = front_client_call(device->heartbeat_client, "heartbeat", call, &reply, error) &&
              call_answer_decode(&reply, answer, error);
    bytes_free(&reply);
    return ok;
}

/* Called with the lock, which it lets go meanwhile. */
static bool beat(struct remote_device *device, struct error *error)
{
    struct call call = device->call;
    struct call_answer answer;
    device->has_news = false;
    if (device->ticket)
        ticket_renew(device->ticket);
    pthread_mutex_unlock(&device->lock);
    bool ok = send_heartbeat(device, &call, &answer, error);
    pthread_mutex_lock(&device->lock);
    if (ok && !device->knows_queue) {
        log_info("%s has joined the front", call.worker.name);
        pthread_cond_broadcast(&device->changed);
    }
    if (ok && call.task_id && call.task_id == device->call.task_id && !answer.task_is_wanted)
        device->is_unwanted = true;
    device->queue = ok ? answer.queue : device->queue;
    device->knows_queue = ok;
    return ok;
}

static bool is_heartbeat_due(const struct remote_device *device, double since_ms)
{
    bool is_busy = device->ticket || !device->knows_queue;
    return device->has_news || since_ms >= (is_busy ? BUSY_HEARTBEAT_MS : IDLE_HEARTBEAT_MS);
}

static void *heartbeat(void *argument)
{
    struct remote_device *device = argument;
    bool was_ok = true;
    pthread_mutex_lock(&device->lock);
    while (!device->stopping) {
        struct error error;
        bool ok = beat(device, &error);
        if (!ok && error.code != ERROR_UNAVAILABLE && error.code != ERROR_OUT_OF_MEMORY)
            remote_worker_refused(device->worker, &error);
        else if (!ok && was_ok)
            log_warning("%s; still trying", error.message);
        was_ok = ok;
        for (double last = clock_ms();
             !device->stopping && !is_heartbeat_due(device, clock_ms() - last);)
            thread_wait_until(&device->changed, &device->lock, clock_ms() + BUSY_HEARTBEAT_MS);
    }
    pthread_mutex_unlock(&device->lock);
    return NULL;
}

bool remote_device_start(struct remote_device *device, struct remote_worker *worker, uint32_t index,
                         const struct worker_state *state, struct error *error)
{
    *device = (struct remote_device){
        .worker = worker,
        .setup = worker->options.queue->device,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .call.worker = *state,
    };
    device->setup.index = index;
    return (device->client = front_client_open(&worker->front, &device->is_unwanted, error)) &&
           (device->heartbeat_client = front_client_open(&worker->front, NULL, error)) &&
           (device->has_heartbeat_thread =
                thread_start(&device->heartbeat_thread, "heartbeat", heartbeat, device, error)) &&
           (device->has_task_thread =
                thread_start(&device->task_thread, "tasks", work, device, error));
}

void remote_device_interrupt(struct remote_device *device)
{
    pthread_mutex_lock(&device->lock);
    device->stopping = true;
    device->is_unwanted = true;
    pthread_cond_broadcast(&device->changed);
    pthread_mutex_unlock(&device->lock);
}

static void say_goodbye(struct remote_device *device)
{
    struct bytes reply = {0};
    struct error error;
    device->call.leaving = true;
    if (!front_client_call(device->heartbeat_client, "release", &device->call, &reply, &error))
        log_warning("%s", error.message);
    bytes_free(&reply);
}

void remote_device_join(struct remote_device *device)
{
    if (device->has_heartbeat_thread)
        pthread_join(device->heartbeat_thread, NULL);
    if (device->has_task_thread)
        pthread_join(device->task_thread, NULL);
    if (device->knows_queue)
        say_goodbye(device);
    front_client_close(device->client);
    front_client_close(device->heartbeat_client);
}
