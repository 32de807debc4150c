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
    const struct device_group *group = worker->group;
    if (!group->is_prepared && shown.status != WORKER_BUSY) {
        shown.status = group->problem[0] ? WORKER_DOWN : WORKER_STARTING;
        memcpy(shown.problem, group->problem, sizeof shown.problem);
    }
    return roster_update(&fleet->queue->roster, &shown);
}
