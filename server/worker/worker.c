/*
 * A worker process: one device, one thread of ours, one socket to its supervisor.
 *
 * It computes a task to the end, looking at the socket at each checkpoint. A task that arrives
 * then is more urgent, and runs right there, on top of the first one's stack; so a kind is plain
 * sequential code and can still be interrupted. (Batches are not: the next one just waits its
 * turn.) A worker that cannot go on exits, and the supervisor deals with that as with any crash. It
 * never needs to shut down in order: its outputs count only once the front has committed them.
 */
#include "worker/worker.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "protocol/process.h"
#include "worker/execute.h"

enum {
    PROGRESS_INTERVAL_MS = 50
};

/* A task in progress. */
struct frame {
    struct execution execution; /* first, so that run->context leads here */
    struct frame *outer;
    bool abandoned;
    double progress, reported_at;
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

static bool on_checkpoint(struct run *run, double progress);

static void serve_task(struct device *device, const struct task *task, struct frame *outer)
{
    struct frame frame = {{task, device, WORKER_FOLDER_FD, .on_checkpoint = on_checkpoint},
                          outer,
                          .reported_at = clock_ms()};
    struct bytes result = {0};
    struct error error;
    if (!execute_task(&frame.execution, &result, &error))
        give_up(error.message);
    if (device_is_lost(device))
        give_up("the device's driver failed");
    if (!message_send_encoded(WORKER_SOCKET_FD, &result, &error))
        give_up(error.message);
    bytes_free(&result);
}

/* False once the supervisor has gone. `run` is the one that is interrupted, if any. */
static bool serve_message(struct device *device, struct run *run)
{
    struct frame *current = run ? run->context : NULL;
    struct message message;
    struct error error;
    if (!message_receive(WORKER_SOCKET_FD, &message, &error))
        return false;
    if (message.type == MESSAGE_TASK) {
        if (run)
            run_pause_clock(run);
        serve_task(device, &message.task, current);
    }
    for (struct frame *frame = current; frame && message.type == MESSAGE_ABANDON;
         frame = frame->outer)
        frame->abandoned |= frame->execution.task->id == message.abandoned_task;
    message_free(&message);
    return true;
}

static void report_progress(struct frame *frame, double progress)
{
    const struct execution *execution = &frame->execution;
    double overall = ((double)execution->repetition + progress) / (double)execution->repetitions;
    frame->progress = MAX(frame->progress, overall);
    if (clock_ms() - frame->reported_at < PROGRESS_INTERVAL_MS)
        return;
    frame->reported_at = clock_ms();
    tell(&(struct message){MESSAGE_PROGRESS,
                           .report = {execution->task->id, frame->progress,
                                      .memory_used = device_memory_used(execution->device)}});
}

static bool on_checkpoint(struct run *run, double progress)
{
    struct frame *frame = run->context;
    struct pollfd socket = {WORKER_SOCKET_FD, POLLIN, 0};
    report_progress(frame, progress);
    while (!frame->execution.is_brief && !frame->abandoned && poll(&socket, 1, 0) > 0) {
        if (!serve_message(run->device, run))
            _exit(EXIT_SUCCESS);
    }
    if (frame->abandoned)
        error_fill(&run->error, ERROR_CANCELLED, "", "the front gave the job up");
    return run_ok(run);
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
    struct device *device = device_open(setup, &error);
    if (!device)
        return refuse(&error);
    struct device_info info = *device_describe(device);
    tell(&(struct message){MESSAGE_DEVICES, .devices = {.count = 1, .infos = &info}});
    while (serve_message(device, NULL))
        continue;
    device_close(device);
    return EXIT_SUCCESS;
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
