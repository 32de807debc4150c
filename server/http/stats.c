/* /stats and /stats/timings. */
#include <inttypes.h>

#include "base/version.h"
#include "codecs/json.h"
#include "http/handlers.h"
#include "http/monitor.h"
#include "store/timings.h"

enum {
    DEFAULT_TIMINGS = 1000,
    MOST_TIMINGS = 10000
};

static void put_stored(struct bytes *out, const struct queue *queue, const struct kind *kind)
{
    for (enum job_status status = 0; status < JOB_ABSENT; status++)
        bytes_printf(out, "%c\"%s\":%" PRId64, status ? ',' : '{', job_status_name(status),
                     queue_count(queue, kind, status));
    bytes_putc(out, '}');
}

static void put_spread(struct bytes *out, const char *name, const struct histogram *histogram,
                       double unit)
{
    static const unsigned percents[] = {50, 90, 99};
    if (histogram->count == 0) {
        bytes_printf(out, ",\"%s\":null", name);
        return;
    }
    bytes_printf(out, ",\"%s\":{\"mean\":%.3f", name,
                 (double)histogram->sum / (double)histogram->count / unit);
    for (size_t i = 0; i < COUNT_OF(percents); i++)
        bytes_printf(out, ",\"p%u\":%.15g", percents[i],
                     (double)histogram_percentile(histogram, percents[i]) / unit);
    bytes_printf(out, ",\"max\":%.15g}", (double)histogram->max / unit);
}

static void put_batches(struct bytes *out, const struct histogram *sizes)
{
    static const uint64_t bounds[] = STATS_BATCH_BOUNDS;
    uint64_t below = 0;
    bytes_puts(out, ",\"jobs_by_batch_size\":[");
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        uint64_t within = histogram_count_up_to(sizes, bounds[i]);
        bytes_printf(out, "{\"up_to\":%" PRIu64 ",\"jobs\":%" PRIu64 "},", bounds[i],
                     within - below);
        below = within;
    }
    bytes_printf(out, "{\"up_to\":null,\"jobs\":%" PRIu64 "}]", sizes->count - below);
}

static void put_activity(struct bytes *out, const char *name, const struct activity *activity)
{
    bytes_printf(out, ",\"%s\":{\"submitted\":%" PRIu64 ",\"retried\":%" PRIu64, name,
                 activity->submitted, activity->retried);
    for (enum job_status status = JOB_SUCCEEDED; status < JOB_ABSENT; status++)
        bytes_printf(out, ",\"%s\":%" PRIu64, job_status_name(status), activity->ended[status]);
    put_spread(out, "total_ms", &activity->total_us, 1e3);
    put_spread(out, "compute_ms", &activity->compute_us, 1e3);
    put_spread(out, "batch_size", &activity->batch_size, 1);
    put_batches(out, &activity->batch_size);
    bytes_putc(out, '}');
}

static void put_seconds(struct bytes *out, const char *prefix, const uint64_t *counts)
{
    bytes_puts(out, prefix);
    for (size_t i = 0; i < STATS_SECONDS; i++)
        bytes_printf(out, "%c%" PRIu64, i ? ',' : '[', counts[i]);
    bytes_putc(out, ']');
}

void http_put_stats(struct bytes *out, struct http *http)
{
    struct activity since_start;
    struct stats_minute minute;
    stats_since_start(http->stats, NULL, &since_start);
    stats_last_minute(http->stats, &minute);
    bytes_printf(out,
                 "{\"version\":\"" CLERKD_VERSION "\",\"uptime_s\":%.3f,\"paused\":%s,\"jobs\":",
                 stats_uptime_s(http->stats), http->queue->paused ? "true" : "false");
    put_stored(out, http->queue, NULL);
    for (size_t i = 0; kinds[i]; i++) {
        bytes_printf(out, "%s\"%s\":", i ? "," : ",\"kinds\":{", kinds[i]->name);
        put_stored(out, http->queue, kinds[i]);
    }
    bytes_putc(out, '}');
    put_activity(out, "since_start", &since_start);
    put_activity(out, "last_minute", &minute.sum);
    put_seconds(out, ",\"per_second\":{\"submitted\":", minute.submitted);
    put_seconds(out, ",\"ended\":", minute.ended);
    bytes_puts(out, "}}");
}

void http_get_stats(struct request *request)
{
    struct bytes body = {0};
    http_put_stats(&body, request->http);
    reply_json(request, MHD_HTTP_OK, &body, NULL);
}

struct timing_printer {
    struct bytes out;
    size_t printed;
};

static void put_timing(void *context, const struct timing *timing)
{
    struct timing_printer *printer = context;
    struct bytes *out = &printer->out;
    bytes_printf(out,
                 "%s{\"id\":%" PRId64 ",\"size\":%.17g,\"batch_size\":%" PRId64
                 ",\"compute_ms\":%.4f,\"device\":",
                 printer->printed++ ? "," : "", timing->id, timing->size, timing->batch_size,
                 timing->compute_ms);
    json_put_string(out, timing->device_name);
    bytes_puts(out, ",\"algorithm\":");
    json_put_string(out, timing->algorithm);
    bytes_putc(out, '}');
}

static bool parse_kind(const struct request *request, const struct kind **kind, struct error *error)
{
    const char *name = request_argument(request, "kind");
    *kind = name ? kind_find(name) : NULL;
    return *kind || error_at(error, name ? ERROR_UNKNOWN_KIND : ERROR_INVALID_REQUEST, "kind",
                             "name a kind, as in ?kind=sort; GET /kinds lists them");
}

void http_list_timings(struct request *request)
{
    struct store *store = request->queue->store;
    struct timing_printer printer = {0};
    const struct kind *kind;
    uint64_t limit = DEFAULT_TIMINGS;
    struct error error;
    bool valid = parse_kind(request, &kind, &error);
    if (valid)
        valid = request_count(request, "limit", 1, MOST_TIMINGS, &limit, &error);
    struct db *db = valid ? store_begin_read(store, &error) : NULL;
    if (db) {
        int64_t stored = queue_count(request->queue, kind, JOB_SUCCEEDED);
        bytes_printf(&printer.out, "{\"succeeded\":%" PRId64 ",\"timings\":[", stored);
        timings_sample(db, kind, stored, (int64_t)limit, put_timing, &printer);
        bytes_puts(&printer.out, "]}");
    }
    reply_outcome(request, db && store_end_read(store, db, &error), &printer.out, &error);
}
