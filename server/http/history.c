/* /stats/history and /stats/disk: what the record tells of the past, and of the disk. */
#include <inttypes.h>

#include "base/clock.h"
#include "codecs/json.h"
#include "http/handlers.h"
#include "store/history.h"
#include "store/inventory.h"

enum {
    MOST_STEPS = 7 * 24
};

static bool parse_period(const struct request *request, struct history_period *period,
                         struct error *error)
{
    static const struct {
        const char *name;
        int64_t step_minutes;
        size_t count;
    } periods[] = {{"hour", 1, 60}, {"day", 15, 96}, {"week", 60, MOST_STEPS}, {"month", 360, 120}};
    const char *name = request_argument(request, "period");
    for (size_t i = 0; i < COUNT_OF(periods); i++) {
        if (strcmp(name ? name : "day", periods[i].name) != 0)
            continue;
        int64_t step_us = periods[i].step_minutes * 60 * 1000000;
        int64_t first = clock_wall_us() / step_us + 1 - (int64_t)periods[i].count;
        *period = (struct history_period){first * step_us, step_us, periods[i].count};
        return true;
    }
    return error_invalid(error, "period", "period must be hour, day, week or month");
}

/* Begins an object, after a comma unless it is the first of its list. */
static void open_item(struct bytes *out)
{
    bytes_puts(out, out->length > 0 && out->data[out->length - 1] == '[' ? "{" : ",{");
}

static void close_with_sums(struct bytes *out, const struct history_sums *sums)
{
    bytes_printf(out,
                 ",\"succeeded\":%" PRId64 ",\"failed\":%" PRId64 ",\"cancelled\":%" PRId64
                 ",\"queue_ms\":%.15g,\"longest_queue_ms\":%.15g,\"device_ms\":%.15g}",
                 sums->succeeded, sums->failed, sums->cancelled, sums->queue_ms,
                 sums->longest_queue_ms, sums->device_ms);
}

static void put_kind(void *context, const char *kind, const char *device,
                     const struct history_sums *sums)
{
    struct bytes *out = context;
    open_item(out);
    bytes_puts(out, "\"kind\":");
    json_put_string(out, kind);
    bytes_puts(out, ",\"device\":");
    json_put_string(out, device);
    close_with_sums(out, sums);
}

static void put_history(struct bytes *out, struct db *db, const struct history_period *period)
{
    struct history_sums steps[MOST_STEPS] = {0};
    history_by_step(db, period, steps);
    bytes_printf(out, "{\"step_s\":%" PRId64 ",\"steps\":[", period->step_us / 1000000);
    for (size_t i = 0; i < period->count; i++) {
        char start[CLOCK_TEXT_SIZE];
        clock_format(period->start + (int64_t)i * period->step_us, start);
        open_item(out);
        bytes_printf(out, "\"start\":\"%s\"", start);
        close_with_sums(out, &steps[i]);
    }
    bytes_puts(out, "],\"kinds\":[");
    history_by_kind(db, period, put_kind, out);
    bytes_puts(out, "]}");
}

void http_get_history(struct request *request)
{
    struct store *store = request->queue->store;
    struct history_period period;
    struct bytes body = {0};
    struct error error;
    struct db *db = parse_period(request, &period, &error) ? store_begin_read(store, &error) : NULL;
    if (db)
        put_history(&body, db, &period);
    reply_outcome(request, db && store_end_read(store, db, &error), &body, &error);
}

static void put_upload(struct bytes *out, const struct disk_user *upload)
{
    bytes_printf(out, "\"id\":\"arr_%" PRId64 "\",\"replaced\":%s,\"name\":", upload->id,
                 upload->is_replaced ? "true" : "false");
    json_put_string(out, upload->name);
}

static void put_job(struct bytes *out, const struct disk_user *job)
{
    bytes_printf(out, "\"id\":%" PRId64 ",\"kind\":", job->id);
    json_put_string(out, job->kind);
    bytes_puts(out, ",\"label\":");
    json_put_string(out, job->name);
}

static void put_users(struct bytes *out, const char *name, const struct disk_users *users,
                      void (*put_user)(struct bytes *out, const struct disk_user *user))
{
    bytes_printf(out, ",\"%s\":{\"count\":%" PRIu64 ",\"bytes\":%" PRIu64 ",\"largest\":[", name,
                 users->count, users->bytes);
    for (size_t i = 0; i < INVENTORY_LARGEST && users->largest[i].id; i++) {
        open_item(out);
        put_user(out, &users->largest[i]);
        bytes_printf(out, ",\"bytes\":%" PRIu64 "}", users->largest[i].bytes);
    }
    bytes_puts(out, "]}");
}

static void put_disk(struct bytes *out, struct db *db, uint64_t free_bytes)
{
    struct disk_use use;
    inventory_measure(db, &use);
    bytes_printf(out,
                 "{\"free_bytes\":%" PRIu64 ",\"record_bytes\":%" PRIu64
                 ",\"replaced\":{\"count\":%" PRIu64 ",\"bytes\":%" PRIu64 "}",
                 free_bytes, use.record_bytes, use.replaced_count, use.replaced_bytes);
    put_users(out, "arrays", &use.uploads, put_upload);
    put_users(out, "jobs", &use.jobs, put_job);
    bytes_putc(out, '}');
    inventory_free(&use);
}

void http_get_disk(struct request *request)
{
    struct store *store = request->queue->store;
    struct bytes body = {0};
    struct error error;
    uint64_t free_bytes;
    bool measured = inventory_free_bytes(store, &free_bytes, &error);
    struct db *db = measured ? store_begin_read(store, &error) : NULL;
    if (db)
        put_disk(&body, db, free_bytes);
    reply_outcome(request, db && store_end_read(store, db, &error), &body, &error);
}
