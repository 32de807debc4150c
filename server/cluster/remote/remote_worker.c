#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/thread.h"
#include "cluster/remote/remote_device.h"
#include "protocol/process.h"

/* The first token in a file like the front's. */
static bool load_token(struct remote_worker *worker, const char *path, struct error *error)
{
    if (!file_slurp_text(path, &worker->token_file, error))
        return false;
    char *rest = worker->token_file.data;
    while (rest) {
        char *words, *token = strtok_r(strsep(&rest, "\n"), " \t", &words);
        if (token && token[0] != '#') {
            worker->front.token = token;
            return true;
        }
    }
    return error_invalid(error, "", "%s holds no token; copy one of the front's into it", path);
}

static bool start_threads(struct remote_device *device, struct error *error)
{
    device->has_heartbeat_thread =
        thread_start(&device->heartbeat_thread, "heartbeat", heartbeat_loop, device, error);
    if (!device->has_heartbeat_thread)
        return false;
    device->has_pull_thread = thread_start(&device->pull_thread, "pull", pull_loop, device, error);
    return device->has_pull_thread;
}

static void finish_device(struct remote_device *device)
{
    if (device->has_heartbeat_thread)
        pthread_join(device->heartbeat_thread, NULL);
    if (device->has_pull_thread)
        pthread_join(device->pull_thread, NULL);
    lanes_close(device);
    heartbeat_say_goodbye(device);
    remote_device_close(device);
}

static bool start_devices(struct remote_worker *worker, struct error *error)
{
    const struct queue_options *options = worker->options.queue;
    struct device_choice choice;
    if (!process_choose_devices(&options->device, options->device_specs, options->device_spec_count,
                                &choice, error))
        return false;
    if (choice.count == 0)
        return error_invalid(error, "", "a worker needs a device, not none");
    for (size_t i = 0; i < choice.count; i++) {
        struct remote_device *device = &worker->devices[worker->device_count++];
        if (!remote_device_open(device, worker, choice.indices[i], &choice.infos[i], error))
            return false;
        if (!start_threads(device, error))
            return false;
    }
    return true;
}

static bool start_parts(struct remote_worker *worker, struct error *error)
{
    const struct remote_worker_options *options = &worker->options;
    if (!cache_open(&worker->cache, options->queue->data_path, options->cache_bytes, error))
        return false;
    if (options->token_path && !load_token(worker, options->token_path, error))
        return false;
    worker->tickets = tickets_open(options->nats, NULL, NULL, error);
    if (!worker->tickets)
        return false;
    return start_devices(worker, error);
}

struct remote_worker *remote_worker_start(const struct remote_worker_options *options,
                                          struct error *error)
{
    if (!options->nats->urls || !options->front_url) {
        error_fill(error, ERROR_INVALID_REQUEST, "", "a worker needs --nats URL and --front URL");
        return NULL;
    }
    struct remote_worker *worker = calloc(1, sizeof *worker);
    if (!worker) {
        error_memory(error);
        return NULL;
    }
    worker->options = *options;
    worker->front.url = options->front_url;
    worker->front.ca_path = options->nats->ca_path;
    if (start_parts(worker, error))
        return worker;
    remote_worker_stop(worker, error);
    return NULL;
}

bool remote_worker_stop(struct remote_worker *worker, struct error *error)
{
    for (size_t i = 0; i < worker->device_count; i++)
        remote_device_interrupt(&worker->devices[i]);
    for (size_t i = 0; i < worker->device_count; i++)
        finish_device(&worker->devices[i]);
    tickets_close(worker->tickets);
    cache_close(&worker->cache);
    bytes_free(&worker->token_file);
    bool ok = !worker->refusal.code;
    if (!ok)
        *error = worker->refusal;
    free(worker);
    return ok;
}
