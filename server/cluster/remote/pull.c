/*
 * The thread that pulls a device's tickets, claims their tasks and gives each a lane. It pulls only
 * while the device's process is up and the front answers.
 */
#include <string.h>

#include "base/log.h"
#include "cluster/remote/remote_device.h"

/* Gives the queue that the front has named. False if the device is stopping. */
static bool await_readiness(struct remote_device *device, struct ticket_queue *queue)
{
    pthread_mutex_lock(&device->lock);
    while (!(device->knows_queue && device->process_status == WORKER_IDLE) && !device->stopping)
        pthread_cond_wait(&device->changed, &device->lock);
    *queue = device->queue;
    bool goes_on = !device->stopping;
    pthread_mutex_unlock(&device->lock);
    return goes_on;
}

/* The process may have gone while the ticket was on its way. */
static void claim(struct remote_device *device, uint64_t task_id)
{
    struct call call = remote_device_describe(device, false);
    struct bytes task = {0};
    struct error error;
    if (!task_id || !worker_takes_tasks(&call.worker) || device->stopping)
        return;
    call.task_id = task_id;
    call.worker.status = WORKER_BUSY;
    struct task_lane *lane = lane_find_free(device, &error);
    if (!lane)
        log_warning("%s: %s", device->name, error.message);
    else if (front_client_call(device->pull_client, "claim", &call, &task, &error))
        lane_begin(lane, task_id, &task);
    bytes_free(&task);
}

static bool pull_once(struct remote_device *device, struct ticket_reader *reader,
                      struct error *error)
{
    struct ticket *ticket;
    if (!device->is_pull_failing)
        remote_device_note_pulling(device, NULL);
    device->is_pull_failing = !ticket_reader_next(reader, &ticket, error);
    if (device->is_pull_failing)
        return false;
    remote_device_note_pulling(device, NULL);
    if (!ticket)
        return tickets_check(device->worker->tickets, error);
    uint64_t task_id = ticket_task(ticket);
    ticket_finish(ticket);
    claim(device, task_id);
    return true;
}

/* Serves one queue until the device stops, the front names another, or NATS fails. */
static bool serve_queue(struct remote_device *device, struct ticket_queue queue,
                        struct error *error)
{
    struct tickets *tickets = device->worker->tickets;
    if (!tickets_check(tickets, error))
        return false;
    struct ticket_reader *reader = ticket_reader_open(tickets, queue, error);
    if (!reader)
        return false;
    struct ticket_queue named;
    bool ok = true;
    while (ok && await_readiness(device, &named) && memcmp(&named, &queue, sizeof queue) == 0)
        ok = pull_once(device, reader, error);
    ticket_reader_close(reader);
    return ok;
}

void *pull_loop(void *device)
{
    struct ticket_queue queue;
    unsigned failures = 0;
    while (await_readiness(device, &queue)) {
        struct error error;
        if (serve_queue(device, queue, &error))
            continue;
        if (error.code == ERROR_UNAUTHORIZED)
            remote_device_note_refusal(device, &error);
        if (failures++ > 0) /* at first, the front may still be making the consumer */
            remote_device_note_pulling(device, error.message);
        remote_device_pause(device, REMOTE_RETRY_MS);
    }
    return NULL;
}
