/*
 * The thread that tells the front how a device and its tasks stand. It learns from the answers
 * which queue to pull from, and which tasks are no longer wanted.
 */
#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "cluster/remote/remote_device.h"

enum {
    BUSY_HEARTBEAT_MS = 250, /* also how long a cancel takes to arrive */
    IDLE_HEARTBEAT_MS = 1000,
};

static bool ask_front(struct remote_device *device, const struct call *call,
                      struct call_answer *answer, struct error *error)
{
    struct bytes reply = {0};
    bool ok = front_client_call(device->heartbeat_client, "heartbeat", call, &reply, error);
    if (ok)
        ok = call_answer_decode(&reply, answer, error);
    bytes_free(&reply);
    return ok;
}

static void take_answer(struct remote_device *device, const struct call_answer *answer)
{
    if (!device->knows_queue) {
        log_info("%s has joined the front", device->name);
        pthread_cond_broadcast(&device->changed);
    }
    for (struct task_lane *lane = device->lanes; lane; lane = lane->next) {
        for (uint32_t i = 0; i < answer->unwanted_count; i++) {
            if (lane->task.id == answer->unwanted[i]) {
                lane->is_unwanted = true;
                pthread_cond_signal(&lane->changed);
            }
        }
    }
    device->queue = answer->queue;
}

static bool beat(struct remote_device *device, struct error *error)
{
    pthread_mutex_lock(&device->lock);
    device->has_news = false;
    pthread_mutex_unlock(&device->lock);

    struct call call = remote_device_describe(device, true);
    struct call_answer answer;
    bool ok = ask_front(device, &call, &answer, error);

    pthread_mutex_lock(&device->lock);
    if (ok)
        take_answer(device, &answer);
    device->knows_queue = ok;
    pthread_mutex_unlock(&device->lock);
    return ok;
}

static bool is_due(const struct remote_device *device, double since_ms)
{
    bool is_busy = !device->knows_queue;
    for (const struct task_lane *lane = device->lanes; lane; lane = lane->next)
        is_busy |= lane->task.id != 0;
    return device->has_news || since_ms >= (is_busy ? BUSY_HEARTBEAT_MS : IDLE_HEARTBEAT_MS);
}

/* False if the device is stopping. */
static bool await_next_beat(struct remote_device *device)
{
    double last = clock_ms();
    pthread_mutex_lock(&device->lock);
    while (!device->stopping && !is_due(device, clock_ms() - last))
        thread_wait_until(&device->changed, &device->lock, clock_ms() + BUSY_HEARTBEAT_MS);
    bool goes_on = !device->stopping;
    pthread_mutex_unlock(&device->lock);
    return goes_on;
}

void *heartbeat_loop(void *device)
{
    bool was_ok = true;
    do {
        struct error error;
        bool ok = beat(device, &error);
        if (!ok && error.code != ERROR_UNAVAILABLE && error.code != ERROR_OUT_OF_MEMORY)
            remote_device_note_refusal(device, &error);
        else if (!ok && was_ok)
            log_warning("%s; still trying", error.message);
        was_ok = ok;
    } while (await_next_beat(device));
    return NULL;
}

void heartbeat_say_goodbye(struct remote_device *device)
{
    if (!device->knows_queue)
        return;
    struct call call = remote_device_describe(device, false);
    struct bytes reply = {0};
    struct error error;
    call.leaving = true;
    if (!front_client_call(device->heartbeat_client, "release", &call, &reply, &error))
        log_warning("%s", error.message);
    bytes_free(&reply);
}
