/* The daemon's settings, from defaults, then CLERKD_* variables, then flags. */
#pragma once

#include <stdio.h>

#include "cluster/remote/remote_worker.h"
#include "http/http.h"

enum {
    CONFIG_MAX_OPERANDS = 2
};

struct text_list {
    const char *items[DEVICE_MAX_COUNT];
    size_t count;
};

struct config {
    struct http_options http;
    struct queue_options queue;
    struct ticket_options nats;
    struct remote_worker_options worker;
    struct text_list devices;
    bool json_logs, wants_help, wants_version;
    const char *operands[CONFIG_MAX_OPERANDS]; /* a command, and what it takes */
    struct bytes default_data, cache;
};

/* The config points into `argv` and at itself, and needs config_free even after a failure. */
bool config_parse(struct config *config, int argc, char **argv, struct error *error);
/* Makes a folder for built programs: the user's cache, else one in the data folder. */
bool config_prepare_cache(struct config *config, struct error *error);
void config_free(struct config *config);
void config_print_flags(FILE *out);
