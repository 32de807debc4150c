#include "queue/local_worker.h"

#include <stdio.h>

#include "base/log.h"

/* A task is refused only while the process is going down, and then it is lost with the others. */
static void send_task(struct runner *runner, uint64_t task_id, const struct bytes *encoded)
{
    (void)task_id;
    supervisor_send(CONTAINER_OF(runner, struct local_worker, runner)->supervisor, encoded);
}

static void abandon_task(struct runner *runner, uint64_t task_id)
{
    supervisor_abandon(CONTAINER_OF(runner, struct local_worker, runner)->supervisor, task_id);
}

static void set_ready(void *owner, bool is_ready)
{
    struct local_worker *worker = owner;
    scheduler_set_up(worker->scheduler, &worker->runner, is_ready);
}

static bool hear(void *owner, struct message *message)
{
    struct local_worker *worker = owner;
    return scheduler_report(worker->scheduler, message, worker->name);
}

static void lose(void *owner, const char *problem, uint64_t culprit, enum loss others)
{
    struct local_worker *worker = owner;
    log_warning("%s: %s", worker->runner.info.name, problem);
    if (culprit)
        scheduler_lose(worker->scheduler, &worker->runner, culprit, LOSS_CULPRIT);
    scheduler_lose(worker->scheduler, &worker->runner, 0, others);
}

bool local_worker_start(struct local_worker *worker, struct scheduler *scheduler,
                        struct supervisor_options options, struct error *error)
{
    *worker = (struct local_worker){
        .runner = {.info = options.info, .send = send_task, .abandon = abandon_task},
        .scheduler = scheduler,
    };
    snprintf(worker->name, sizeof worker->name, "local/%u", options.device.index);
    options.name = worker->name;
    options.hooks = (struct supervisor_hooks){
        .owner = worker, .set_ready = set_ready, .hear = hear, .lose = lose};
    worker->supervisor = supervisor_start(&options, error);
    if (!worker->supervisor)
        return false;
    scheduler_add_runner(scheduler, &worker->runner);
    return true;
}
