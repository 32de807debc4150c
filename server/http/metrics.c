/* /metrics, in Prometheus's text format. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/version.h"
#include "http/handlers.h"

static const uint64_t batch_bounds[] = STATS_BATCH_BOUNDS;
static const uint64_t microsecond_bounds[] = {
    10,    25,     50,     100,    250,     500,     1000,    2500,     5000,     10000,    25000,
    50000, 100000, 250000, 500000, 1000000, 2500000, 5000000, 10000000, 60000000, 600000000};

/* The samples of one metric must stand together, so it is named once and then added to. */
struct exposition {
    struct bytes text;
    const char *name;
};

static void declare(struct exposition *page, const char *name, const char *type, const char *help)
{
    page->name = name;
    bytes_printf(&page->text, "# HELP clerkd_%s %s\n# TYPE clerkd_%s %s\n", name, help, name, type);
}

PRINTF_LIKE(3) static void sample(struct exposition *page, double value, const char *labels, ...)
{
    va_list arguments;
    va_start(arguments, labels);
    bytes_printf(&page->text, "clerkd_%s", page->name);
    bytes_vprintf(&page->text, labels, arguments);
    bytes_printf(&page->text, " %.15g\n", value);
    va_end(arguments);
}

static void put_gauge(struct exposition *page, const char *name, const char *help, double value)
{
    declare(page, name, "gauge", help);
    sample(page, value, "%s", "");
}

static void put_daemon(struct exposition *page, struct http *http)
{
    struct error ignored;
    declare(page, "build_info", "gauge", "Always 1, labelled with the release.");
    sample(page, 1, "{version=\"" CLERKD_VERSION "\"}");
    put_gauge(page, "uptime_seconds", "Time since the daemon started.",
              stats_uptime_s(http->stats));
    put_gauge(page, "healthy", "1 while the store and some device work.",
              queue_check_health(http->queue, &ignored));
    put_gauge(page, "queue_paused", "1 while the queue is paused.", http->queue->paused);
    put_gauge(page, "http_connections", "Open connections.", (double)http->connections);
    put_gauge(page, "http_requests_in_flight", "Requests under way, waits and streams included.",
              (double)http->requests);
    put_gauge(page, "event_streams", "Clients of /events.", (double)events_count(http->events));
    declare(page, "http_responses_total", "counter", "Responses, by class of status.");
    for (size_t hundreds = 2; hundreds < COUNT_OF(http->responses); hundreds++)
        sample(page, (double)http->responses[hundreds], "{code=\"%zuxx\"}", hundreds);
}

#define KIND "{kind=\"%s\""
#define KIND_AND_STATUS KIND ",status=\"%s\"}"

static void put_counts(struct exposition *page, const struct queue *queue,
                       const struct activity *by_kind)
{
    declare(page, "jobs", "gauge", "Stored jobs.");
    for (size_t i = 0; kinds[i]; i++) {
        for (enum job_status status = 0; status < JOB_ABSENT; status++)
            sample(page, (double)queue_count(queue, kinds[i], status), KIND_AND_STATUS,
                   kinds[i]->name, job_status_name(status));
    }
    declare(page, "jobs_submitted_total", "counter", "Jobs accepted.");
    for (size_t i = 0; kinds[i]; i++)
        sample(page, (double)by_kind[i].submitted, KIND "}", kinds[i]->name);
    declare(page, "jobs_retried_total", "counter", "Times that a running job was queued again.");
    for (size_t i = 0; kinds[i]; i++)
        sample(page, (double)by_kind[i].retried, KIND "}", kinds[i]->name);
    declare(page, "jobs_ended_total", "counter", "Jobs ended.");
    for (size_t i = 0; kinds[i]; i++) {
        for (enum job_status status = JOB_SUCCEEDED; status < JOB_ABSENT; status++)
            sample(page, (double)by_kind[i].ended[status], KIND_AND_STATUS, kinds[i]->name,
                   job_status_name(status));
    }
}

static void put_histogram(struct exposition *page, const char *kind,
                          const struct histogram *histogram, const uint64_t *bounds, size_t count,
                          double unit)
{
    for (size_t i = 0; i < count; i++)
        sample(page, (double)histogram_count_up_to(histogram, bounds[i]),
               "_bucket" KIND ",le=\"%g\"}", kind, (double)bounds[i] / unit);
    sample(page, (double)histogram->count, "_bucket" KIND ",le=\"+Inf\"}", kind);
    sample(page, (double)histogram->sum / unit, "_sum" KIND "}", kind);
    sample(page, (double)histogram->count, "_count" KIND "}", kind);
}

static void put_histograms(struct exposition *page, const struct activity *by_kind)
{
    declare(page, "job_duration_seconds", "histogram", "From a job's acceptance to its end.");
    for (size_t i = 0; kinds[i]; i++)
        put_histogram(page, kinds[i]->name, &by_kind[i].total_us, microsecond_bounds,
                      COUNT_OF(microsecond_bounds), 1e6);
    declare(page, "job_compute_seconds", "histogram", "A job's compute time, or its batch's.");
    for (size_t i = 0; kinds[i]; i++)
        put_histogram(page, kinds[i]->name, &by_kind[i].compute_us, microsecond_bounds,
                      COUNT_OF(microsecond_bounds), 1e6);
    declare(page, "job_batch_size", "histogram", "The size of the batch that each job ran in.");
    for (size_t i = 0; kinds[i]; i++)
        put_histogram(page, kinds[i]->name, &by_kind[i].batch_size, batch_bounds,
                      COUNT_OF(batch_bounds), 1);
}

static void put_label(struct bytes *out, const char *prefix, const char *value)
{
    bytes_printf(out, "%s=\"", prefix);
    for (; *value; value++) {
        if (*value == '"' || *value == '\\' || *value == '\n')
            bytes_putc(out, '\\');
        bytes_putc(out, *value == '\n' ? 'n' : *value);
    }
    bytes_putc(out, '"');
}

static const struct {
    const char *name, *type, *help;
} device_metrics[] = {
    {"device_up", "gauge", "1 while the device's worker takes jobs."},
    {"device_busy", "gauge", "1 while it is running one."},
    {"device_memory_bytes", "gauge", "The memory that jobs may use."},
    {"device_memory_used_bytes", "gauge", "The memory in use, kept arrays included."},
    {"device_restarts_total", "counter", "Times that its worker was replaced."},
};

static void put_device(struct exposition *page, const struct worker_state *worker, size_t metric)
{
    bool busy = worker->status == WORKER_BUSY;
    uint64_t values[COUNT_OF(device_metrics)] = {busy || worker->status == WORKER_IDLE, busy,
                                                 worker->info.usable_memory, worker->memory_used,
                                                 worker->restarts};
    bytes_printf(&page->text, "clerkd_%s", page->name);
    put_label(&page->text, "{worker", worker->name);
    put_label(&page->text, ",device", worker->info.name);
    put_label(&page->text, ",type", device_type_name(&worker->info));
    bytes_printf(&page->text, "} %" PRIu64 "\n", values[metric]);
}

static void put_devices(struct exposition *page, struct roster *roster)
{
    struct worker_state worker;
    for (size_t metric = 0; metric < COUNT_OF(device_metrics); metric++) {
        declare(page, device_metrics[metric].name, device_metrics[metric].type,
                device_metrics[metric].help);
        for (size_t i = 0; roster_get(roster, i, &worker); i++)
            put_device(page, &worker, metric);
    }
}

void http_get_metrics(struct request *request)
{
    struct exposition page = {0};
    struct activity *by_kind = calloc(KINDS_MAX, sizeof *by_kind);
    if (!by_kind) {
        reply_no_memory(request);
        return;
    }
    for (size_t i = 0; kinds[i]; i++)
        stats_since_start(request->http->stats, kinds[i], &by_kind[i]);
    put_daemon(&page, request->http);
    put_counts(&page, request->queue, by_kind);
    put_histograms(&page, by_kind);
    put_devices(&page, &request->queue->roster);
    free(by_kind);
    reply_bytes(request, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", &page.text);
}
