/*
 * A worker process: one device, one socket to its supervisor, and a thread for each task.
 *
 * One thread at a time reads the socket. When a task comes, that thread leaves the reading to
 * another and computes the task itself, taking turns on the device with the rest. A worker that
 * cannot go on exits, and the supervisor deals with that as with any crash. It never needs to shut
 * down in order: its outputs count only once the front has committed them.
 */
#include "worker/worker.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/courtesy.h"
#include "base/log.h"
#include "base/thread.h"
#include "protocol/process.h"
#include "worker/execute.h"
#include "worker/prebuild.h"

enum {
    PROGRESS_INTERVAL_MS = 50
};

struct worker {
    struct device *device;
    pthread_mutex_t reading, sending;
    atomic_uint idle_threads;
};

/* A task in progress. */
struct errand {
    struct execution execution;
    struct worker *worker;
    struct message message;
    double progress, reported_at;
    enum turn_wait reported_wait;
};

/* Drivers have been known to hang in their exit handlers. */
static _Noreturn void give_up(const char *why)
{
    log_error("worker: %s", why);
    _exit(EXIT_FAILURE);
}

static void tell(const struct message *message)
{
    struct error error;
    if (!message_send(WORKER_SOCKET_FD, message, &error))
        give_up(error.message);
}

static void report_progress(struct turn *turn)
{
    struct errand *errand = CONTAINER_OF(turn, struct errand, execution.turn);
    const struct execution *execution = &errand->execution;
    double done = ((double)execution->repetition + turn->progress) / (double)execution->repetitions;
    enum turn_wait waiting_for = turn->is_held_back ? WAIT_MEMORY : turn->waiting_for;
    errand->progress = MAX(errand->progress, done);
    if (waiting_for == errand->reported_wait &&
        clock_ms() - errand->reported_at < PROGRESS_INTERVAL_MS)
        return;
    errand->reported_at = clock_ms();
    errand->reported_wait = waiting_for;
    struct report report = {.task_id = turn->task_id,
                            .progress = errand->progress,
                            .waiting_for = waiting_for,
                            .memory_used = device_memory_used(execution->device)};
    pthread_mutex_lock(&errand->worker->sending);
    tell(&(struct message){.type = MESSAGE_PROGRESS, .report = report});
    pthread_mutex_unlock(&errand->worker->sending);
}

/* It answers before it gives up the device, so that results leave in the order of their turns. */
static void run_errand(struct errand *errand)
{
    struct bytes result = {0};
    struct error error;
    turn_begin(&errand->execution.turn);
    if (errand->execution.turn.terms.is_short && errand->execution.turn.had_elders)
        courtesy_ask();
    if (!execute_task(&errand->execution, &result, &error))
        give_up(error.message);
    if (device_is_lost(errand->worker->device))
        give_up("the device's driver failed");
    pthread_mutex_lock(&errand->worker->sending);
    if (!message_send_encoded(WORKER_SOCKET_FD, &result, &error))
        give_up(error.message);
    pthread_mutex_unlock(&errand->worker->sending);
    turn_end(&errand->execution.turn);
    bytes_free(&result);
    message_free(&errand->message);
}

/* Reads on until a task comes, and puts that in line for the device. */
static void await_errand(struct worker *worker, struct errand *errand)
{
    struct turns *turns = device_turns(worker->device);
    struct message *message = &errand->message;
    struct error error;
    for (;;) {
        if (!message_receive(WORKER_SOCKET_FD, message, &error))
            _exit(EXIT_SUCCESS); /* the supervisor has gone */
        if (message->type == MESSAGE_TASK)
            break;
        if (message->type == MESSAGE_ABANDON)
            turns_abandon(turns, message->abandoned_task);
        message_free(message);
    }
    errand->reported_at = clock_ms();
    errand->execution = (struct execution){
        .task = &message->task,
        .device = worker->device,
        .folder_fd = WORKER_FOLDER_FD,
        .turn = {.task_id = message->task.id,
                 .terms = message->task.terms,
                 .report = report_progress},
    };
    turn_arrive(turns, &errand->execution.turn);
}

/* Threads are kept, so there is one more than there have ever been tasks at once. */
static _Noreturn void *serve(void *argument)
{
    struct worker *worker = argument;
    for (;; worker->idle_threads++) {
        struct errand errand = {.worker = worker};
        struct error error;
        pthread_t thread;
        pthread_mutex_lock(&worker->reading);
        await_errand(worker, &errand);
        if (worker->idle_threads > 0)
            worker->idle_threads--;
        else if (!thread_start(&thread, "task", serve, worker, &error))
            give_up(error.message);
        pthread_mutex_unlock(&worker->reading);
        run_errand(&errand);
    }
}

static int refuse(const struct error *error)
{
    tell(&(struct message){MESSAGE_REFUSAL, .refusal = error->message});
    return EXIT_FAILURE;
}

static int list_devices(const struct device_options *setup)
{
    struct device_info infos[DEVICE_MAX_COUNT];
    struct unused_devices unused;
    struct device_roster roster = {.infos = infos, .unused = unused.devices};
    roster.count = device_list(setup, infos, &unused);
    roster.unused_count = unused.count;
    tell(&(struct message){MESSAGE_DEVICES, .devices = roster});
    return EXIT_SUCCESS;
}

static int serve_device(const struct device_options *setup)
{
    struct error error;
    _Atomic uint64_t *witness =
        mmap(NULL, sizeof *witness, PROT_READ | PROT_WRITE, MAP_SHARED, WORKER_WITNESS_FD, 0);
    if (witness == MAP_FAILED) {
        error_memory(&error);
        return refuse(&error);
    }
    struct worker worker = {.device = device_open(setup, witness, &error),
                            .reading = PTHREAD_MUTEX_INITIALIZER,
                            .sending = PTHREAD_MUTEX_INITIALIZER};
    if (!worker.device || (setup->prebuilds && !prebuild_start(worker.device, &error)))
        return refuse(&error);
    struct device_info info = *device_describe(worker.device);
    tell(&(struct message){MESSAGE_DEVICES, .devices = {.count = 1, .infos = &info}});
    serve(&worker);
}

int worker_main(void)
{
    struct message message;
    struct error error;
    prctl(PR_SET_NAME, "clerkd-worker");
    if (!message_receive(WORKER_SOCKET_FD, &message, &error) || message.type != MESSAGE_SETUP)
        give_up(WORKER_COMMAND " is started by the daemon, not by hand");
    bool lists = message.setup.index == SETUP_LIST_DEVICES;
    int status = lists ? list_devices(&message.setup) : serve_device(&message.setup);
    message_free(&message);
    return status;
}
