/*
 * One thread per device starts the worker, relays its messages to the scheduler, and when it dies
 * starts another, after a pause that grows while workers keep dying young.
 *
 * Nobody ever blocks writing to a worker, which may be busy or hung, or itself blocked writing to
 * us. What the socket does not take at once waits in the outbox.
 */
#include "queue/supervisor.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "protocol/process.h"

enum {
    FIRST_PAUSE_MS = 25,
    LONGEST_PAUSE_MS = 10000,
    HEALTHY_LIFE_MS = 10000
};

struct supervisor {
    struct runner runner;
    struct supervisor_options options;
    pthread_t thread;
    int doorbell;  /* tells the thread that the outbox has something */
    bool answered; /* this worker has finished a task; the thread's own */

    pthread_mutex_t lock; /* guards the rest; taken inside the scheduler's */
    pthread_cond_t changed;
    struct process process;
    struct worker_state state;
    struct bytes outbox;
    size_t sent;
    unsigned tasks; /* sent and not yet answered */
    bool started, hung, stopping;
};

static void set_status(struct supervisor *supervisor, enum worker_status status)
{
    supervisor->state.status = status;
    supervisor->state.pid = supervisor->process.pid;
    roster_update(supervisor->options.roster, &supervisor->state);
}

static void kill_worker(const struct supervisor *supervisor)
{
    if (supervisor->process.pid > 0)
        kill(supervisor->process.pid, SIGKILL);
}

/* True if something is left. A broken socket shows when the thread reads from it. */
static bool flush(struct supervisor *supervisor)
{
    struct bytes *outbox = &supervisor->outbox;
    while (supervisor->sent < outbox->length) {
        ssize_t step = send(supervisor->process.socket, outbox->data + supervisor->sent,
                            outbox->length - supervisor->sent, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (step < 0)
            return errno == EAGAIN || errno == EINTR;
        supervisor->sent += (size_t)step;
    }
    bytes_free(outbox);
    supervisor->sent = 0;
    return false;
}

static void post(struct supervisor *supervisor, const struct bytes *encoded, bool is_task)
{
    uint64_t length = encoded->length;
    pthread_mutex_lock(&supervisor->lock);
    bytes_append(&supervisor->outbox, &length, sizeof length);
    bytes_append(&supervisor->outbox, encoded->data, length);
    if (supervisor->outbox.failed || encoded->failed ||
        (flush(supervisor) && eventfd_write(supervisor->doorbell, 1) != 0))
        kill_worker(supervisor);
    if (is_task && supervisor->tasks++ == 0)
        set_status(supervisor, WORKER_BUSY);
    pthread_mutex_unlock(&supervisor->lock);
}

static void send_task(struct runner *runner, uint64_t task_id, const struct bytes *encoded)
{
    (void)task_id;
    post(CONTAINER_OF(runner, struct supervisor, runner), encoded, true);
}

static void abandon_task(struct runner *runner, uint64_t task_id)
{
    struct bytes encoded = {0};
    struct error ignored; /* `encoded` says so too */
    message_encode(&(struct message){MESSAGE_ABANDON, .abandoned_task = task_id}, &encoded,
                   &ignored);
    post(CONTAINER_OF(runner, struct supervisor, runner), &encoded, false);
    bytes_free(&encoded);
}

static void give_up(struct runner *runner, uint64_t task_id)
{
    (void)task_id;
    struct supervisor *supervisor = CONTAINER_OF(runner, struct supervisor, runner);
    pthread_mutex_lock(&supervisor->lock);
    supervisor->hung = true;
    kill_worker(supervisor);
    pthread_mutex_unlock(&supervisor->lock);
}

static bool bring_up(struct supervisor *supervisor, struct error *error)
{
    const struct supervisor_options *options = &supervisor->options;
    struct process process;
    if (!process_start(&process, &options->device, options->folder_fd, options->patience_s, error))
        return false;
    pthread_mutex_lock(&supervisor->lock);
    supervisor->process = process;
    set_status(supervisor, WORKER_STARTING);
    if (supervisor->stopping)
        kill_worker(supervisor);
    pthread_mutex_unlock(&supervisor->lock);
    if (!process_await_device(&process, &options->info, error))
        return false;

    pthread_mutex_lock(&supervisor->lock);
    set_status(supervisor, WORKER_IDLE);
    supervisor->started = true;
    pthread_cond_broadcast(&supervisor->changed);
    pthread_mutex_unlock(&supervisor->lock);
    scheduler_set_slots(options->scheduler, &supervisor->runner, 1);
    return true;
}

static bool relay_message(struct supervisor *supervisor)
{
    struct message message;
    struct error error;
    if (!message_receive(supervisor->process.socket, &message, &error))
        return false;
    if (message.type != MESSAGE_PROGRESS && message.type != MESSAGE_RESULT) {
        message_free(&message);
        return false;
    }
    pthread_mutex_lock(&supervisor->lock);
    supervisor->state.memory_used = message.report.memory_used;
    supervisor->tasks -= message.type == MESSAGE_RESULT;
    supervisor->answered |= message.type == MESSAGE_RESULT;
    set_status(supervisor, supervisor->tasks ? WORKER_BUSY : WORKER_IDLE);
    pthread_mutex_unlock(&supervisor->lock);
    return scheduler_report(supervisor->options.scheduler, &message, supervisor->state.name);
}

static void relay_until_dead(struct supervisor *supervisor)
{
    for (;;) {
        pthread_mutex_lock(&supervisor->lock);
        short events = POLLIN | (flush(supervisor) ? POLLOUT : 0);
        pthread_mutex_unlock(&supervisor->lock);
        struct pollfd fds[] = {{supervisor->process.socket, events},
                               {supervisor->doorbell, POLLIN}};
        eventfd_t rings;
        if (TEMP_FAILURE_RETRY(poll(fds, COUNT_OF(fds), -1)) < 0 ||
            (fds[1].revents && eventfd_read(supervisor->doorbell, &rings) != 0) ||
            ((fds[0].revents & ~POLLOUT) && !relay_message(supervisor)))
            return;
    }
}

/* `refusal` is why the worker did not come up, if it did not. */
static void take_down(struct supervisor *supervisor, const struct error *refusal)
{
    struct worker_state *state = &supervisor->state;
    scheduler_set_slots(supervisor->options.scheduler, &supervisor->runner, 0);
    pthread_mutex_lock(&supervisor->lock);
    struct process process = supervisor->process;
    supervisor->process = (struct process){0, -1};
    bool stopping = supervisor->stopping;
    set_status(supervisor, WORKER_DOWN);
    pthread_mutex_unlock(&supervisor->lock);

    char how[128] = "";
    if (process.pid > 0)
        process_stop(&process, how, sizeof how); /* before its files are swept */
    if (!stopping)
        scheduler_lose(supervisor->options.scheduler, &supervisor->runner, 0, true);

    pthread_mutex_lock(&supervisor->lock);
    snprintf(state->problem, sizeof state->problem, "%.255s",
             refusal            ? refusal->message
             : supervisor->hung ? "the worker hung and was killed"
                                : how);
    if (!stopping)
        log_warning("%s: %s", state->info.name, state->problem);
    bytes_free(&supervisor->outbox);
    supervisor->sent = supervisor->tasks = state->memory_used = 0;
    supervisor->hung = false;
    supervisor->started = true;
    state->restarts++;
    set_status(supervisor, WORKER_DOWN);
    pthread_cond_broadcast(&supervisor->changed);
    pthread_mutex_unlock(&supervisor->lock);
}

/* False if the supervisor is stopping. */
static bool pause_for(struct supervisor *supervisor, double ms)
{
    double deadline = clock_ms() + ms;
    pthread_mutex_lock(&supervisor->lock);
    while (!supervisor->stopping && clock_ms() < deadline)
        thread_wait_until(&supervisor->changed, &supervisor->lock, deadline);
    bool goes_on = !supervisor->stopping;
    pthread_mutex_unlock(&supervisor->lock);
    return goes_on;
}

static void *supervise(void *argument)
{
    struct supervisor *supervisor = argument;
    for (double pause_ms = 0; pause_for(supervisor, pause_ms);) {
        struct error refusal;
        double born = clock_ms();
        bool came_up = bring_up(supervisor, &refusal);
        supervisor->answered = false;
        if (came_up)
            relay_until_dead(supervisor);
        take_down(supervisor, came_up ? NULL : &refusal);
        bool was_healthy = supervisor->answered || (came_up && clock_ms() - born > HEALTHY_LIFE_MS);
        pause_ms = was_healthy ? FIRST_PAUSE_MS
                               : fmin(2 * fmax(pause_ms, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
    }
    return NULL;
}

struct supervisor *supervisor_start(const struct supervisor_options *options, struct error *error)
{
    struct supervisor *supervisor = malloc(sizeof *supervisor);
    if (!supervisor) {
        error_memory(error);
        return NULL;
    }
    *supervisor = (struct supervisor){
        .runner = {options->info, true, send_task, abandon_task, give_up},
        .options = *options,
        .doorbell = eventfd(0, EFD_CLOEXEC),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .process.socket = -1,
        .state.info = options->info,
    };
    snprintf(supervisor->state.name, sizeof supervisor->state.name, "local/%u",
             options->device.index);
    if (supervisor->doorbell < 0)
        error_fill_errno(error, "cannot make an eventfd");
    else if (!roster_update(options->roster, &supervisor->state))
        error_memory(error);
    else if (thread_start(&supervisor->thread, "supervisor", supervise, supervisor, error)) {
        scheduler_add_runner(options->scheduler, &supervisor->runner);
        return supervisor;
    }
    supervisor_free(supervisor);
    return NULL;
}

void supervisor_await_start(struct supervisor *supervisor)
{
    pthread_mutex_lock(&supervisor->lock);
    while (!supervisor->started)
        pthread_cond_wait(&supervisor->changed, &supervisor->lock);
    pthread_mutex_unlock(&supervisor->lock);
}

void supervisor_stop(struct supervisor *supervisor)
{
    pthread_mutex_lock(&supervisor->lock);
    supervisor->stopping = true;
    kill_worker(supervisor);
    pthread_cond_broadcast(&supervisor->changed);
    pthread_mutex_unlock(&supervisor->lock);
    pthread_join(supervisor->thread, NULL);
}

void supervisor_free(struct supervisor *supervisor)
{
    if (supervisor->doorbell >= 0)
        close(supervisor->doorbell);
    bytes_free(&supervisor->outbox);
    free(supervisor);
}
