#include "http/record.h"

#include <math.h>

#include "base/clock.h"
#include "codecs/json.h"

static void put_integer(struct bytes *out, const char *prefix, int64_t value)
{
    bytes_puts(out, prefix);
    json_put_number(out, DTYPE_INT64, (union scalar){.i = value});
}

static void put_string(struct bytes *out, const char *prefix, const char *text)
{
    bytes_puts(out, prefix);
    json_put_string(out, text);
}

static void put_json(struct bytes *out, const char *prefix, const char *json)
{
    bytes_puts(out, prefix);
    bytes_puts(out, json ? json : "null");
}

/* Four decimals, without the cost of printf. */
static void put_decimal(struct bytes *out, const char *prefix, double value)
{
    int64_t scaled = llround(fmin(fmax(value, 0), 1e14) * 1e4);
    char decimals[] = ".0000";
    put_integer(out, prefix, scaled / 10000);
    for (int64_t rest = scaled % 10000, at = 4; rest > 0; rest /= 10)
        decimals[at--] = (char)('0' + rest % 10);
    bytes_puts(out, scaled % 10000 ? decimals : "");
}

static void put_time(struct bytes *out, const char *prefix, int64_t wall_us)
{
    char text[CLOCK_TEXT_SIZE];
    clock_format(wall_us, text);
    put_string(out, prefix, wall_us ? text : NULL);
}

static void put_timings(struct bytes *out, const struct record *record)
{
    if (!record->finished_at) {
        bytes_puts(out, ",\"timings_ms\":null");
        return;
    }
    int64_t left_queue = record->started_at ? record->started_at : record->finished_at;
    put_decimal(out,
                ",\"timings_ms\":{\"queue\":", (double)(left_queue - record->created_at) / 1e3);
    put_decimal(out, ",\"build\":", record->timings.build);
    put_decimal(out, ",\"upload\":", record->timings.upload);
    put_decimal(out, ",\"compute\":", record->timings.compute);
    put_decimal(out, ",\"download\":", record->timings.download);
    put_decimal(out, ",\"total\":", (double)(record->finished_at - record->created_at) / 1e3);
    bytes_putc(out, '}');
}

static void put_execution(struct bytes *out, const struct record *record)
{
    if (record->device_name) {
        put_string(out, ",\"device\":{\"name\":", record->device_name);
        put_string(out, ",\"type\":", record->device_type);
        bytes_putc(out, '}');
    } else {
        bytes_puts(out, ",\"device\":null");
    }
    put_string(out, ",\"algorithm\":", record->algorithm);
    if (record->batch_size) {
        put_integer(out, ",\"batch_size\":", record->batch_size);
        put_integer(out, ",\"input_rows\":", record->input_rows);
    } else {
        bytes_puts(out, ",\"batch_size\":null,\"input_rows\":null");
    }
    put_timings(out, record);
    if (record->runs_ms)
        put_json(out, ",\"runs_ms\":", record->runs_ms);
    if (record->shares)
        put_json(out, ",\"shares\":", record->shares);
    if (record->steps)
        put_json(out, ",\"steps\":", record->steps);
}

static void put_standing(struct bytes *out, struct queue *queue, const struct record *record)
{
    struct job_standing standing = {.progress = record->status == JOB_SUCCEEDED};
    if (record->status == JOB_RUNNING) {
        standing = scheduler_standing(queue->scheduler, record->id);
        standing.progress = fmin(standing.progress, 0.9999);
    }
    put_decimal(out, ",\"progress\":", standing.progress);
    if (standing.awaits_compiler)
        bytes_puts(out, ",\"waiting_for\":\"compiler\"");
}

void record_print_head(struct bytes *out, struct queue *queue, const struct record *record)
{
    put_integer(out, "{\"id\":", record->id);
    put_string(out, ",\"kind\":", record->kind);
    put_string(out, ",\"status\":", job_status_name(record->status));
    put_standing(out, queue, record);
    put_integer(out, ",\"attempts\":", record->attempts);
    put_integer(out, ",\"priority\":", record->priority);
    put_string(out, ",\"label\":", record->label);
}

void record_print_tail(struct bytes *out, const struct record *record)
{
    put_json(out, ",\"error\":", record->error);
    put_execution(out, record);
    put_time(out, ",\"created_at\":", record->created_at);
    put_time(out, ",\"started_at\":", record->started_at);
    put_time(out, ",\"finished_at\":", record->finished_at);
    bytes_putc(out, '}');
}
