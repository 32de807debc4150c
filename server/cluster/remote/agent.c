#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "cluster/remote/station.h"

void agent_refused(struct agent *agent, const struct error *reason)
{
    if (atomic_flag_test_and_set(&agent->was_refused))
        return;
    agent->refusal = *reason;
    kill(getpid(), SIGTERM);
}

/* The first token in a file like the front's. */
static bool load_token(struct agent *agent, const char *path, struct error *error)
{
    if (!file_slurp_text(path, &agent->token_file, error))
        return false;
    char *rest = agent->token_file.data;
    while (rest) {
        char *words, *token = strtok_r(strsep(&rest, "\n"), " \t", &words);
        if (token && token[0] != '#') {
            agent->front.token = token;
            return true;
        }
    }
    return error_invalid(error, "", "%s holds no token; copy one of the front's into it", path);
}

/* A name outlasts a restart, and tells apart the workers of one host. */
static void name_station(const struct agent *agent, uint32_t index, char name[WORKER_NAME_SIZE])
{
    char host[65] = "";
    if (gethostname(host, sizeof host - 1) != 0)
        strcpy(host, "worker");
    snprintf(name, WORKER_NAME_SIZE, "%s-%06x/%u", host,
             (unsigned)(call_identity(agent->cache.folder.fd) & 0xffffff), index);
}

static bool start_stations(struct agent *agent, struct error *error)
{
    const struct queue_options *options = agent->options.queue;
    struct device_choice choice;
    if (!process_choose_devices(options->device.cache_path, options->device_specs,
                                options->device_spec_count, &choice, error))
        return false;
    for (size_t i = 0; i < choice.count; i++) {
        struct worker_state state = {.info = choice.infos[i]};
        name_station(agent, choice.indices[i], state.name);
        log_info("computing on %s (%s) as %s", state.info.name, device_type_name(&state.info),
                 state.name);
        if (!station_start(&agent->stations[agent->station_count++], agent, choice.indices[i],
                           &state, error))
            return false;
    }
    return choice.count > 0 || error_invalid(error, "", "a worker needs a device, not none");
}

struct agent *agent_start(const struct agent_options *options, struct error *error)
{
    if (!options->nats->urls || !options->front_url) {
        error_fill(error, ERROR_INVALID_REQUEST, "", "a worker needs --nats URL and --front URL");
        return NULL;
    }
    struct agent *agent = calloc(1, sizeof *agent);
    if (!agent) {
        error_memory(error);
        return NULL;
    }
    agent->options = *options;
    agent->front = (struct uplink_options){options->front_url, NULL, options->nats->ca_path};
    if (cache_open(&agent->cache, options->queue->data_path, options->cache_bytes, error) &&
        (!options->token_path || load_token(agent, options->token_path, error)) &&
        (agent->tickets = tickets_open(options->nats, NULL, NULL, error)) &&
        start_stations(agent, error))
        return agent;
    agent_stop(agent, error);
    return NULL;
}

bool agent_stop(struct agent *agent, struct error *error)
{
    for (size_t i = 0; i < agent->station_count; i++)
        station_interrupt(&agent->stations[i]);
    for (size_t i = 0; i < agent->station_count; i++)
        station_join(&agent->stations[i]);
    tickets_close(agent->tickets);
    cache_close(&agent->cache);
    bytes_free(&agent->token_file);
    bool ok = !agent->refusal.code;
    if (!ok)
        *error = agent->refusal;
    free(agent);
    return ok;
}
