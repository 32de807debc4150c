#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/version.h"
#include "cluster/front/fleet.h"
#include "config.h"
#include "http/monitor.h"
#include "protocol/process.h"
#include "store/offline.h"
#include "worker/worker.h"

struct command {
    const char *name;    /* NULL for the daemon itself */
    const char *operand; /* NULL if it takes none */
    bool (*run)(struct config *config, struct error *error);
    const char *help;
};

static sigset_t stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    return signals;
}

/* Call it before any thread exists, so that all inherit it. */
static void block_stop_signals(void)
{
    sigset_t signals = stop_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

static void await_stop_signal(void)
{
    sigset_t signals = stop_signals();
    int received;
    sigwait(&signals, &received);
}

static void announce_and_wait(const struct config *config, const char *url)
{
    log_info("clerkd " CLERKD_VERSION " keeps its data in %s", config->queue.data_path);
    printf("listening on %s\n", url);
    fflush(stdout);
    if (!config->json_logs)
        fprintf(stderr,
                "try: curl %s-d '{\"kind\":\"pair_match\",\"values\":[0,3,2,1],\"k\":1}' "
                "'%s/jobs?wait=60'\n",
                config->http.token_file ? "-H \"Authorization: Bearer $TOKEN\" " : "", url);
    await_stop_signal();
    log_info("stopping");
}

static bool serve(struct config *config, struct error *error)
{
    block_stop_signals();
    struct http *http = http_open(&config->http, error);
    if (!http)
        return false;
    config->queue.observe = http_observe;
    config->queue.observer = http;
    struct queue *queue =
        config_prepare_cache(config, error) ? queue_start(&config->queue, error) : NULL;
    struct fleet *fleet = NULL;
    if (queue && config->nats.urls)
        fleet = queue->fleet = fleet_start(queue, &config->nats, error);
    bool ok = queue && (fleet || !config->nats.urls);
    if (ok)
        ok = http_serve(http, queue, error);
    if (ok)
        announce_and_wait(config, http_url(http));
    if (!http_stop(http)) {
        /* As safe as a crash: the next start queues the running jobs again. */
        log_warning("exiting while some requests are unfinished");
        _exit(EXIT_SUCCESS);
    }
    fleet_stop(fleet);
    if (queue)
        queue_stop(queue);
    fleet_free(fleet);
    http_free(http);
    return ok;
}

static bool lend_devices(struct config *config, struct error *error)
{
    block_stop_signals();
    if (!config_prepare_cache(config, error))
        return false;
    struct remote_worker *worker = remote_worker_start(&config->worker, error);
    if (!worker)
        return false;
    await_stop_signal();
    return remote_worker_stop(worker, error);
}

static bool back_up(struct config *config, struct error *error)
{
    return offline_backup(config->queue.data_path, config->operands[1], error);
}

static bool check(struct config *config, struct error *error)
{
    return offline_check(config->queue.data_path, stdout, error);
}

static const struct command commands[] = {
    {.run = serve, .help = "serve GPU jobs over HTTP"},
    {.name = "worker",
     .run = lend_devices,
     .help = "compute for the daemon at --front, through --nats"},
    {.name = "backup",
     .operand = "DIR",
     .run = back_up,
     .help = "copy the data folder into a new one, also while it is served"},
    {.name = "check", .run = check, .help = "verify the database and every array"},
};

static void print_help(void)
{
    puts("Usage:");
    for (const struct command *command = commands; command < commands + COUNT_OF(commands);
         command++) {
        char usage[64];
        snprintf(usage, sizeof usage, "%s %s", command->name ? command->name : "",
                 command->operand ? command->operand : "");
        printf("  clerkd %-20s%s\n", usage, command->help);
    }
    puts("\nFlags, which can also be set as CLERKD_LISTEN, CLERKD_MAX_BATCH and so on:");
    config_print_flags(stdout);
    puts("  --help, --version");
}

static bool run_command(struct config *config, struct error *error)
{
    const char *name = config->operands[0];
    for (const struct command *command = commands; command < commands + COUNT_OF(commands);
         command++) {
        if (name ? !command->name || strcmp(name, command->name) != 0 : command->name != NULL)
            continue;
        if (!command->operand != !config->operands[1])
            return error_invalid(error, "", "%s takes %s", name ? name : "clerkd",
                                 command->operand ? command->operand : "only flags");
        return command->run(config, error);
    }
    return error_invalid(error, "", "there is no command \"%s\"; see --help", name);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], WORKER_COMMAND) == 0)
        return worker_main();
    umask(0077);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* so that the write fails, and is reported */

    struct config config;
    struct error error;
    bool ok = config_parse(&config, argc, argv, &error);
    log_use_json(config.json_logs);
    if (ok && config.wants_help)
        print_help();
    else if (ok && config.wants_version)
        puts("clerkd " CLERKD_VERSION);
    else if (ok)
        ok = run_command(&config, &error);
    if (!ok)
        log_error("%s", error.message);
    config_free(&config);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
