#include "cluster/front/registry.h"

#include <stdlib.h>
#include <string.h>

struct remote_task *fleet_find_task(struct fleet *fleet, uint64_t id)
{
    struct remote_task *task = fleet->tasks;
    while (task && task->id != id)
        task = task->next;
    return task && task->state < REMOTE_DROPPED ? task : NULL;
}

bool fleet_has_tasks_for(const struct fleet *fleet, const struct fleet_worker *worker)
{
    const struct remote_task *task = fleet->tasks;
    while (task && task->worker != worker)
        task = task->next;
    return task;
}

void fleet_drop_task(struct fleet *fleet, struct remote_task *task, enum loss loss)
{
    if (task->state == REMOTE_DROPPED)
        return;
    task->loss = task->state == REMOTE_OFFERED ? LOSS_UNCLAIMED : loss;
    task->state = REMOTE_DROPPED;
    pthread_cond_signal(&fleet->changed);
}

void fleet_remove_task(struct fleet *fleet, struct remote_task *task)
{
    struct remote_task **link = &fleet->tasks;
    while (*link != task)
        link = &(*link)->next;
    *link = task->next;
    bytes_free(&task->encoded);
    free(task);
}

bool fleet_refuse_task(struct error *error)
{
    return error_set(error, ERROR_NOT_FOUND, "the task has ended, or gone to another worker");
}

bool fleet_show(struct fleet *fleet, const struct fleet_worker *worker)
{
    struct worker_state shown = worker->state;
    if (!worker->is_prepared && shown.status != WORKER_BUSY) {
        shown.status = worker->problem[0] ? WORKER_DOWN : WORKER_STARTING;
        memcpy(shown.problem, worker->problem, sizeof shown.problem);
    }
    return !worker->is_listed || roster_update(&fleet->queue->roster, &shown);
}
