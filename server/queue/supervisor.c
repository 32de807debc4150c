/*
 * One thread per device. Nobody ever blocks writing to a process, which may be busy or hung, or
 * itself blocked writing to us. What the socket does not take at once waits in the outbox.
 */
#include "queue/supervisor.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "protocol/process.h"

/* The pause before the next process grows while they keep dying young. */
enum {
    FIRST_PAUSE_MS = 25,
    LONGEST_PAUSE_MS = 10000,
    HEALTHY_LIFE_MS = 10000
};

struct supervisor {
    struct supervisor_options options;
    pthread_t thread;
    int doorbell;  /* makes the thread look at the outbox and the clock */
    bool answered; /* this process has finished a task; the thread's own */

    pthread_mutex_t lock; /* guards the rest; taken inside the owner's */
    pthread_cond_t changed;
    struct process process;
    struct worker_state state;
    struct bytes outbox;
    size_t sent;
    unsigned tasks; /* sent and not yet answered */
    double hung_at; /* when silence has lasted too long, if there are tasks by then */
    bool is_dozing; /* the thread waits without a timeout */
    bool started, stopping;
};

static void set_status(struct supervisor *supervisor, enum worker_status status)
{
    supervisor->state.status = status;
    supervisor->state.pid = supervisor->process.pid;
    if (supervisor->options.roster)
        roster_update(supervisor->options.roster, &supervisor->state);
}

static void kill_process(const struct supervisor *supervisor)
{
    if (supervisor->process.pid > 0)
        kill(supervisor->process.pid, SIGKILL);
}

static void renew_patience(struct supervisor *supervisor)
{
    supervisor->hung_at = clock_ms() + supervisor->options.patience_s * 1e3;
}

static bool is_hung(struct supervisor *supervisor)
{
    pthread_mutex_lock(&supervisor->lock);
    bool hung = supervisor->tasks > 0 && clock_ms() >= supervisor->hung_at;
    pthread_mutex_unlock(&supervisor->lock);
    return hung;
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

/* A process that has missed a message is of no more use. */
static void post(struct supervisor *supervisor, const struct bytes *encoded)
{
    uint64_t length = encoded->length;
    bytes_append(&supervisor->outbox, &length, sizeof length);
    bytes_append(&supervisor->outbox, encoded->data, length);
    if (supervisor->outbox.failed || encoded->failed) {
        kill_process(supervisor);
        return;
    }
    bool is_left = flush(supervisor);
    if ((is_left || supervisor->is_dozing) && eventfd_write(supervisor->doorbell, 1) != 0)
        kill_process(supervisor);
}

bool supervisor_send(struct supervisor *supervisor, const struct bytes *encoded_task)
{
    pthread_mutex_lock(&supervisor->lock);
    bool is_ready = worker_takes_tasks(&supervisor->state);
    if (is_ready) {
        post(supervisor, encoded_task);
        if (supervisor->tasks++ == 0) {
            renew_patience(supervisor);
            set_status(supervisor, WORKER_BUSY);
        }
    }
    pthread_mutex_unlock(&supervisor->lock);
    return is_ready;
}

void supervisor_abandon(struct supervisor *supervisor, uint64_t task_id)
{
    struct message message = {.type = MESSAGE_ABANDON, .abandoned_task = task_id};
    struct bytes encoded = {0};
    struct error ignored; /* `encoded` says so too */
    message_encode(&message, &encoded, &ignored);
    pthread_mutex_lock(&supervisor->lock);
    if (worker_takes_tasks(&supervisor->state))
        post(supervisor, &encoded);
    pthread_mutex_unlock(&supervisor->lock);
    bytes_free(&encoded);
}

struct worker_state supervisor_describe(struct supervisor *supervisor)
{
    pthread_mutex_lock(&supervisor->lock);
    struct worker_state state = supervisor->state;
    pthread_mutex_unlock(&supervisor->lock);
    return state;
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
        kill_process(supervisor);
    pthread_mutex_unlock(&supervisor->lock);
    if (!process_await_device(&process, &options->info, error))
        return false;

    pthread_mutex_lock(&supervisor->lock);
    set_status(supervisor, WORKER_IDLE);
    pthread_mutex_unlock(&supervisor->lock);
    options->hooks.set_ready(options->hooks.owner, true);

    pthread_mutex_lock(&supervisor->lock);
    supervisor->started = true; /* only now, so that the first job finds every device */
    pthread_cond_broadcast(&supervisor->changed);
    pthread_mutex_unlock(&supervisor->lock);
    return true;
}

static bool relay_message(struct supervisor *supervisor)
{
    const struct supervisor_hooks *hooks = &supervisor->options.hooks;
    struct message message;
    struct error error;
    if (!message_receive(supervisor->process.socket, &message, &error))
        return false;
    if (message.type != MESSAGE_PROGRESS && message.type != MESSAGE_RESULT) {
        message_free(&message);
        return false;
    }
    pthread_mutex_lock(&supervisor->lock);
    renew_patience(supervisor);
    supervisor->state.memory_used = message.report.memory_used;
    if (message.type == MESSAGE_RESULT) {
        supervisor->tasks--;
        supervisor->answered = true;
    }
    set_status(supervisor, supervisor->tasks ? WORKER_BUSY : WORKER_IDLE);
    pthread_mutex_unlock(&supervisor->lock);
    return hooks->hear(hooks->owner, &message);
}

/*
 * How long poll may wait. The clock runs on after the last answer, so that a stream of small tasks
 * never has to ring for it; only once it has run out does the thread doze.
 */
static int plan_wait(struct supervisor *supervisor)
{
    double left_ms = supervisor->hung_at - clock_ms();
    supervisor->is_dozing = supervisor->tasks == 0 && left_ms <= 0;
    return supervisor->is_dozing ? -1 : (int)fmin(fmax(ceil(left_ms), 0), INT_MAX);
}

/* Waits for something to happen, and deals with it. False if the process is dead or hung. */
static bool relay_once(struct supervisor *supervisor)
{
    struct pollfd fds[] = {{.fd = supervisor->process.socket, .events = POLLIN},
                           {.fd = supervisor->doorbell, .events = POLLIN}};
    eventfd_t rings;
    pthread_mutex_lock(&supervisor->lock);
    if (flush(supervisor))
        fds[0].events |= POLLOUT;
    int wait_ms = plan_wait(supervisor);
    pthread_mutex_unlock(&supervisor->lock);
    if (poll(fds, COUNT_OF(fds), wait_ms) < 0)
        return errno == EINTR;
    if (fds[1].revents && eventfd_read(supervisor->doorbell, &rings) != 0)
        return false;
    if (fds[0].revents & ~POLLOUT)
        return relay_message(supervisor);
    return !is_hung(supervisor);
}

/* Without a `problem`, the way that the process ended is given as one. */
static void take_down(struct supervisor *supervisor, const char *problem)
{
    const struct supervisor_hooks *hooks = &supervisor->options.hooks;
    struct worker_state *state = &supervisor->state;
    hooks->set_ready(hooks->owner, false);
    pthread_mutex_lock(&supervisor->lock);
    struct process process = supervisor->process;
    supervisor->process = NO_PROCESS;
    bool stopping = supervisor->stopping;
    set_status(supervisor, WORKER_DOWN);
    pthread_mutex_unlock(&supervisor->lock);

    char ending[128] = "";
    uint64_t culprit = 0;
    if (process.pid > 0)
        culprit = process_stop(&process, ending, sizeof ending); /* before its files are swept */
    if (!problem)
        problem = ending;

    pthread_mutex_lock(&supervisor->lock);
    snprintf(state->problem, sizeof state->problem, "%.255s", problem);
    bytes_free(&supervisor->outbox);
    enum loss others = culprit                  ? LOSS_INNOCENT
                       : supervisor->tasks == 1 ? LOSS_CULPRIT
                                                : LOSS_SUSPECT;
    supervisor->sent = supervisor->tasks = state->memory_used = 0;
    supervisor->started = true;
    state->restarts++;
    set_status(supervisor, WORKER_DOWN);
    pthread_cond_broadcast(&supervisor->changed);
    pthread_mutex_unlock(&supervisor->lock);
    if (!stopping)
        hooks->lose(hooks->owner, state->problem, culprit, others);
}

/* Sees one process from its start to its end. True if it was of some use. */
static bool run_process(struct supervisor *supervisor)
{
    struct error refusal;
    double born = clock_ms();
    if (!bring_up(supervisor, &refusal)) {
        take_down(supervisor, refusal.message);
        return false;
    }
    supervisor->answered = false;
    while (relay_once(supervisor))
        continue;
    take_down(supervisor, is_hung(supervisor) ? "the worker hung and was killed" : NULL);
    return supervisor->answered || clock_ms() - born > HEALTHY_LIFE_MS;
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
    double pause_ms = 0;
    while (pause_for(supervisor, pause_ms)) {
        if (run_process(supervisor))
            pause_ms = FIRST_PAUSE_MS;
        else
            pause_ms = fmin(2 * fmax(pause_ms, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
        supervisor->options.device.prebuilds = false; /* in case that is what ended it */
    }
    return NULL;
}

static bool launch(struct supervisor *supervisor, struct error *error)
{
    struct roster *roster = supervisor->options.roster;
    supervisor->doorbell = eventfd(0, EFD_CLOEXEC);
    if (supervisor->doorbell < 0)
        return error_errno(error, "cannot make an eventfd");
    if (roster && !roster_update(roster, &supervisor->state))
        return error_memory(error);
    return thread_start(&supervisor->thread, "supervisor", supervise, supervisor, error);
}

struct supervisor *supervisor_start(const struct supervisor_options *options, struct error *error)
{
    struct supervisor *supervisor = malloc(sizeof *supervisor);
    if (!supervisor) {
        error_memory(error);
        return NULL;
    }
    *supervisor = (struct supervisor){
        .options = *options,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .process = NO_PROCESS,
        .state.info = options->info,
    };
    snprintf(supervisor->state.name, sizeof supervisor->state.name, "%s", options->name);
    if (launch(supervisor, error))
        return supervisor;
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
    kill_process(supervisor);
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
