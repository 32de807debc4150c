#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "cluster/remote/remote_device.h"

void remote_worker_refused(struct remote_worker *worker, const struct error *reason)
{
    if (atomic_flag_test_and_set(&worker->was_refused))
        return;
    worker->refusal = *reason;
    kill(getpid(), SIGTERM);
}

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

/* A name outlasts a restart, and tells apart the workers of one host. */
static void name_device(const struct remote_worker *worker, uint32_t index,
                        char name[WORKER_NAME_SIZE])
{
    char host[65] = "";
    if (gethostname(host, sizeof host - 1) != 0)
        strcpy(host, "worker");
    snprintf(name, WORKER_NAME_SIZE, "%s-%06x/%u", host,
             (unsigned)(call_identity(worker->cache.folder.fd) & 0xffffff), index);
}

static bool start_devices(struct remote_worker *worker, struct error *error)
{
    const struct queue_options *options = worker->options.queue;
    struct device_choice choice;
    if (!process_choose_devices(options->device.cache_path, options->device_specs,
                                options->device_spec_count, &choice, error))
        return false;
    for (size_t i = 0; i < choice.count; i++) {
        struct worker_state state = {.info = choice.infos[i]};
        name_device(worker, choice.indices[i], state.name);
        log_info("computing on %s (%s) as %s", state.info.name, device_type_name(&state.info),
                 state.name);
        if (!remote_device_start(&worker->devices[worker->device_count++], worker,
                                 choice.indices[i], &state, error))
            return false;
    }
    return choice.count > 0 || error_invalid(error, "", "a worker needs a device, not none");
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
    worker->front = (struct front_client_options){options->front_url, NULL, options->nats->ca_path};
    if (cache_open(&worker->cache, options->queue->data_path, options->cache_bytes, error) &&
        (!options->token_path || load_token(worker, options->token_path, error)) &&
        (worker->tickets = tickets_open(options->nats, NULL, NULL, error)) &&
        start_devices(worker, error))
        return worker;
    remote_worker_stop(worker, error);
    return NULL;
}

bool remote_worker_stop(struct remote_worker *worker, struct error *error)
{
    for (size_t i = 0; i < worker->device_count; i++)
        remote_device_interrupt(&worker->devices[i]);
    for (size_t i = 0; i < worker->device_count; i++)
        remote_device_join(&worker->devices[i]);
    tickets_close(worker->tickets);
    cache_close(&worker->cache);
    bytes_free(&worker->token_file);
    bool ok = !worker->refusal.code;
    if (!ok)
        *error = worker->refusal;
    free(worker);
    return ok;
}
