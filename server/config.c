#include "config.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "engine/job.h"

enum flag_type {
    FLAG_TEXT,
    FLAG_LIST, /* text, repeatable */
    FLAG_COUNT,
    FLAG_BYTES,   /* a count that takes K, M, G or T */
    FLAG_SECONDS, /* a number that takes s, m, h or d */
    FLAG_EITHER,  /* its operand is "no|yes" */
};

struct flag {
    const char *name, *operand;
    enum flag_type type;
    size_t offset;
    const char *fallback, *help;
    uint64_t max;
};

#define AT(member) offsetof(struct config, member)

static const struct flag flags[] = {
    {"listen", "HOST:PORT", FLAG_TEXT, AT(http.listen), "127.0.0.1:8470",
     "port 0 picks a free one"},
    {"data", "DIR", FLAG_TEXT, AT(queue.data_path), NULL,
     "holds the database and arrays (default ~/.local/share/clerkd)"},
    {"device", "SPEC", FLAG_LIST, AT(devices), "auto",
     "auto, all, gpu, cpu, none, or part of a name; repeatable"},
    {"device-memory", "BYTES", FLAG_BYTES, AT(queue.device.memory_cap), NULL,
     "cap on each device's memory"},
    {"max-batch", "N", FLAG_COUNT, AT(queue.scheduler.max_batch), "256",
     "small jobs in one task; 1 turns batching off", 4096},
    {"kernel-shape", "auto|gpu", FLAG_EITHER, AT(queue.device.force_gpu_shape), "auto",
     "gpu runs the GPU kernels on a CPU too"},
    {"prebuild", "off|on", FLAG_EITHER, AT(queue.device.prebuilds), "on",
     "build the common programs while a new daemon is idle"},
    {"program-cache", "N", FLAG_COUNT, AT(queue.device.cached_programs), "2048",
     "built programs that are kept on disk"},
    {"hang-timeout", "TIME", FLAG_SECONDS, AT(queue.scheduler.hang_timeout_s), "120s",
     "replace a worker that is silent this long"},
    {"retain-age", "TIME", FLAG_SECONDS, AT(queue.retention.age_s), NULL,
     "delete ended jobs and arrays after this long"},
    {"retain-bytes", "BYTES", FLAG_BYTES, AT(queue.retention.bytes), NULL,
     "delete the oldest of them above this size"},
    {"token-file", "FILE", FLAG_TEXT, AT(http.token_file), NULL,
     "bearer tokens; needed to listen beyond loopback"},
    {"tls-cert", "FILE", FLAG_TEXT, AT(http.tls_cert), NULL,
     "serve HTTPS with this PEM certificate"},
    {"tls-key", "FILE", FLAG_TEXT, AT(http.tls_key), NULL, "and this PEM key"},
    {"nats", "URL", FLAG_TEXT, AT(nats.urls), NULL,
     "share work through these NATS servers, separated by commas"},
    {"nats-creds", "FILE", FLAG_TEXT, AT(nats.creds_path), NULL, "a NATS credentials file"},
    {"tls-ca", "FILE", FLAG_TEXT, AT(nats.ca_path), NULL,
     "trust this PEM certificate, for NATS and the front"},
    {"front", "URL", FLAG_TEXT, AT(worker.front_url), NULL, "the daemon that a worker serves"},
    {"worker-cache", "BYTES", FLAG_BYTES, AT(worker.cache_bytes), "16G",
     "of arrays that a worker keeps between tasks"},
    {"log-format", "text|json", FLAG_EITHER, AT(json_logs), "text",
     "of the lines on standard error"},
    {"max-body", "BYTES", FLAG_BYTES, AT(http.max_body), "64M", "of a POST to /jobs", 512 * MIB},
    {"max-depth", "N", FLAG_COUNT, AT(queue.max_depth), "32", "nesting of its JSON", JOB_MAX_DEPTH},
    {"max-list", "N", FLAG_COUNT, AT(queue.max_list), "10000", "jobs in one POST", 1000000},
    {"max-queue", "N", FLAG_COUNT, AT(queue.max_queue), "10000000", "queued jobs"},
    {"max-upload", "BYTES", FLAG_BYTES, AT(http.max_upload), "128G",
     "of one upload, also after inflating"},
    {"max-uploads", "N", FLAG_COUNT, AT(http.max_uploads), "256", "uploads at once", 10000},
    {"max-text", "BYTES", FLAG_BYTES, AT(http.max_text), NULL,
     "memory for uploads' distinct texts (default half of the machine's)"},
    {"max-downloads", "N", FLAG_COUNT, AT(http.max_downloads), "1024", "downloads at once"},
    {"max-waiters", "N", FLAG_COUNT, AT(queue.max_waiters), "10000", "clients in ?wait="},
    {"max-connections", "N", FLAG_COUNT, AT(http.max_connections), "12000", "open connections",
     1000000},
    {"idle-timeout", "TIME", FLAG_SECONDS, AT(http.idle_timeout_s), "120s",
     "close a connection that is silent this long"},
};

static bool parse_count(const struct flag *flag, const char *text, uint64_t *count,
                        struct error *error)
{
    static const char units[] = "KMGT";
    uint64_t max = flag->max ? flag->max : INT64_MAX;
    char *end;
    errno = 0;
    *count = strtoull(text, &end, 10);
    const char *unit =
        flag->type == FLAG_BYTES && *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    unsigned shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;
    if (!isdigit((unsigned char)text[0]) || errno || end[unit != NULL] || *count < 1 ||
        *count > max >> shift)
        return error_invalid(error, "", "takes an integer from 1 to %" PRIu64 "%s", max,
                             flag->type == FLAG_BYTES ? ", or one with K, M, G or T" : "");
    *count <<= shift;
    return true;
}

static bool parse_seconds(const char *text, double *seconds, struct error *error)
{
    static const char units[] = "smhd";
    static const double lengths[] = {1, 60, 3600, 86400};
    char *end;
    *seconds = strtod(text, &end);
    const char *unit = *end ? strchr(units, *end) : NULL;
    *seconds *= unit ? lengths[unit - units] : 1;
    return (!end[unit != NULL] && *seconds > 0 && *seconds < 1e9) ||
           error_invalid(error, "", "takes a time above 0, as in 90s, 15m, 12h or 30d");
}

static bool parse_either(const struct flag *flag, const char *text, bool *second,
                         struct error *error)
{
    size_t first = strcspn(flag->operand, "|");
    *second = strcmp(text, flag->operand + first + 1) == 0;
    return *second || (strlen(text) == first && strncmp(text, flag->operand, first) == 0) ||
           error_invalid(error, "", "takes %s", flag->operand);
}

static bool set(struct config *config, const struct flag *flag, const char *text,
                struct error *error)
{
    void *value = (char *)config + flag->offset;
    struct text_list *list = value;
    if (!text[0])
        return error_invalid(error, "", "needs %s", flag->operand);
    switch (flag->type) {
    case FLAG_TEXT:
        *(const char **)value = text;
        return true;
    case FLAG_LIST:
        if (list->count == COUNT_OF(list->items))
            return error_invalid(error, "", "may be given %zu times at most", list->count);
        list->items[list->count++] = text;
        return true;
    case FLAG_SECONDS:
        return parse_seconds(text, value, error);
    case FLAG_EITHER:
        return parse_either(flag, text, value, error);
    default:
        return parse_count(flag, text, value, error);
    }
}

/* What getopt returns for each argument. */
enum {
    OPTION_OPERAND = 1,
    OPTION_LACKS_VALUE = ':',
    OPTION_HELP = 'h',
    OPTION_VERSION = 256,
    OPTION_FIRST_FLAG, /* and so on, in the order of `flags` */
};

static bool refuse_argument(const char *argument, struct error *error)
{
    return error_invalid(error, "", "there is no flag %.*s; see --help",
                         (int)strcspn(argument, "="), argument);
}

/* getopt takes abbreviations. We do not, since any new flag could make one ambiguous. */
static bool spells_out(const char *argument, const char *name)
{
    return strcspn(argument + strspn(argument, "-"), "=") == strlen(name);
}

static bool add_operand(struct config *config, const char *argument, struct error *error)
{
    for (size_t i = 0; i < CONFIG_MAX_OPERANDS; i++) {
        if (!config->operands[i]) {
            config->operands[i] = argument;
            return true;
        }
    }
    return refuse_argument(argument, error);
}

static bool take_option(struct config *config, int option, const char *argument, bool *given,
                        struct error *error)
{
    if (option == OPTION_OPERAND)
        return add_operand(config, argument, error);
    if (option == OPTION_HELP && (spells_out(argument, "h") || spells_out(argument, "help"))) {
        config->wants_help = true;
        return true;
    }
    if (option == OPTION_VERSION && spells_out(argument, "version")) {
        config->wants_version = true;
        return true;
    }
    bool has_value = option != OPTION_LACKS_VALUE;
    int index = (has_value ? option : optopt) - OPTION_FIRST_FLAG;
    if (index < 0 || !spells_out(argument, flags[index].name))
        return refuse_argument(argument, error);
    given[index] = true;
    if (!set(config, &flags[index], has_value ? optarg : "", error))
        return error_wrap(error, "--%s", flags[index].name);
    return true;
}

/* Flags and operands come in any order, and a flag may start with one dash or two. */
static bool parse_arguments(struct config *config, int argc, char **argv, bool *given,
                            struct error *error)
{
    struct option options[2 + COUNT_OF(flags) + 1] = {
        {.name = "help", .val = OPTION_HELP},
        {.name = "version", .val = OPTION_VERSION},
    };
    for (int i = 0; i < (int)COUNT_OF(flags); i++)
        options[2 + i] = (struct option){
            .name = flags[i].name, .has_arg = required_argument, .val = OPTION_FIRST_FLAG + i};
    while (optind < argc) {
        const char *argument = argv[optind];
        int option = getopt_long_only(argc, argv, "-:h", options, NULL);
        if (option == -1)
            break;
        if (!take_option(config, option, argument, given, error))
            return false;
    }
    for (int i = optind; i < argc; i++) { /* after a `--` */
        if (!add_operand(config, argv[i], error))
            return false;
    }
    return true;
}

static bool fall_back(struct config *config, const struct flag *flag, struct error *error)
{
    char variable[64];
    snprintf(variable, sizeof variable, "CLERKD_%s", flag->name);
    for (char *at = variable; *at; at++)
        *at = *at == '-' ? '_' : (char)toupper((unsigned char)*at);
    const char *text = getenv(variable);
    text = text && text[0] ? text : flag->fallback;
    if (text && !set(config, flag, text, error))
        return error_wrap(error, "%s", variable);
    return true;
}

/* Appends our folder under an XDG base folder; false if the user has no home. */
static bool xdg_folder(const char *variable, const char *under_home, struct bytes *path)
{
    const char *base = getenv(variable), *home = getenv("HOME");
    if (base && base[0] == '/')
        bytes_printf(path, "%s/clerkd", base);
    else if (home && home[0])
        bytes_printf(path, "%s/%s/clerkd", home, under_home);
    return path->length > 0;
}

bool config_parse(struct config *config, int argc, char **argv, struct error *error)
{
    bool given[COUNT_OF(flags)] = {0};
    *config = (struct config){0};
    if (!parse_arguments(config, argc, argv, given, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (!given[i] && !fall_back(config, &flags[i], error))
            return false;
    }
    config->worker.queue = &config->queue;
    config->worker.nats = &config->nats;
    config->worker.token_path = config->http.token_file;
    config->queue.device_specs = config->devices.items;
    config->queue.device_spec_count = config->devices.count;
    if (!config->queue.data_path &&
        xdg_folder("XDG_DATA_HOME", ".local/share", &config->default_data))
        config->queue.data_path = config->default_data.data;
    return config->queue.data_path || config->wants_help || config->wants_version ||
           error_invalid(error, "", "HOME is not set, so name a data folder with --data");
}

static bool make_writable_folder(const struct bytes *path, struct error *error)
{
    int folder = bytes_check(path, error) ? file_make_folder(path->data, error) : -1;
    if (folder < 0)
        return false;
    close(folder);
    return access(path->data, W_OK) == 0 || error_errno(error, "cannot write in %s", path->data);
}

bool config_prepare_cache(struct config *config, struct error *error)
{
    struct bytes *path = &config->cache;
    bool ok = xdg_folder("XDG_CACHE_HOME", ".cache", path);
    if (ok)
        ok = make_writable_folder(path, error);
    if (!ok) {
        bytes_free(path);
        bytes_printf(path, "%s/cache", config->queue.data_path);
        ok = make_writable_folder(path, error);
    }
    config->queue.device.cache_path = path->data;
    return ok;
}

void config_free(struct config *config)
{
    bytes_free(&config->default_data);
    bytes_free(&config->cache);
}

void config_print_flags(FILE *out)
{
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        fprintf(out, "  --%s %-*s%s", flag->name, 24 - (int)strlen(flag->name), flag->operand,
                flag->help);
        if (flag->fallback)
            fprintf(out, " (default %s)", flag->fallback);
        fputc('\n', out);
    }
}
