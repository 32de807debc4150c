/* A device has a lane for each task in hand. Lanes are kept, with their threads and connections. */
#include <stdlib.h>

#include "base/thread.h"
#include "cluster/remote/remote_device.h"

/* False if the device is stopping. */
static bool await_task(struct task_lane *lane)
{
    struct remote_device *device = lane->device;
    pthread_mutex_lock(&device->lock);
    while (!lane->task.id && !device->stopping)
        pthread_cond_wait(&lane->changed, &device->lock);
    bool goes_on = !device->stopping;
    pthread_mutex_unlock(&device->lock);
    return goes_on;
}

static void *serve(void *argument)
{
    struct task_lane *lane = argument;
    while (await_task(lane)) {
        claimed_task_run(lane);
        pthread_mutex_lock(&lane->device->lock);
        lane->task = (struct call_task){0};
        pthread_mutex_unlock(&lane->device->lock);
    }
    return NULL;
}

static struct task_lane *open_lane(struct remote_device *device, struct error *error)
{
    struct task_lane *lane = malloc(sizeof *lane);
    if (!lane) {
        error_memory(error);
        return NULL;
    }
    *lane = (struct task_lane){.device = device, .changed = PTHREAD_COND_INITIALIZER};
    lane->client = front_client_open(&device->worker->front, &lane->is_unwanted, error);
    if (lane->client && thread_start(&lane->thread, "lane", serve, lane, error))
        return lane;
    front_client_close(lane->client);
    free(lane);
    return NULL;
}

struct task_lane *lane_find_free(struct remote_device *device, struct error *error)
{
    size_t count = 0;
    pthread_mutex_lock(&device->lock);
    struct task_lane *lane = device->lanes;
    for (; lane && lane->task.id; lane = lane->next)
        count++;
    if (count == CALL_MAX_TASKS) {
        error_fill(error, ERROR_OVERLOADED, "", "too many tasks are in hand");
    } else if (!lane) {
        lane = open_lane(device, error);
        if (lane) {
            lane->next = device->lanes;
            device->lanes = lane;
        }
    }
    pthread_mutex_unlock(&device->lock);
    return lane;
}

void lane_begin(struct task_lane *lane, uint64_t task_id, struct bytes *encoded)
{
    pthread_mutex_lock(&lane->device->lock);
    lane->task.id = task_id;
    lane->encoded = *encoded;
    *encoded = (struct bytes){0};
    lane->is_unwanted = lane->device->stopping;
    pthread_cond_signal(&lane->changed);
    pthread_mutex_unlock(&lane->device->lock);
}

void lanes_close(struct remote_device *device)
{
    while (device->lanes) {
        struct task_lane *lane = device->lanes;
        pthread_join(lane->thread, NULL);
        pthread_mutex_lock(&device->lock);
        device->lanes = lane->next;
        pthread_mutex_unlock(&device->lock);
        front_client_close(lane->client);
        bytes_free(&lane->encoded);
        free(lane);
    }
}
