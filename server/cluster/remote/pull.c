/*
 * The thread that pulls a device's tickets and runs their tasks. It pulls only while the device's
 * process is up and the front answers.
 */
#include <string.h>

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

/* False if the process has gone, or the device has stopped, while the ticket was on its way. */
static bool hold_ticket(struct remote_device *device, struct ticket *ticket)
{
    pthread_mutex_lock(&device->lock);
    device->ticket = ticket;
    device->task_id = ticket_task(ticket);
    bool can_run = device->process_status == WORKER_IDLE && !device->stopping;
    pthread_mutex_unlock(&device->lock);
    return can_run;
}

static void drop_ticket(struct remote_device *device)
{
    pthread_mutex_lock(&device->lock);
    device->ticket = NULL;
    device->progress = 0;
    if (!device->stopping) { /* else the goodbye hands the task back */
        device->task_id = 0;
        device->is_unwanted = false;
    }
    pthread_mutex_unlock(&device->lock);
}

static void use_ticket(struct remote_device *device, struct ticket *ticket)
{
    bool used = false;
    if (hold_ticket(device, ticket))
        used = claimed_task_run(device, ticket_task(ticket));
    drop_ticket(device);
    ticket_finish(ticket, used);
    if (!used)
        remote_device_pause(device, REMOTE_RETRY_MS);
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
    use_ticket(device, ticket);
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
