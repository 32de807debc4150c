/* The daemon's own state: /health, /devices and /queue. */
#include <inttypes.h>

#include "codecs/json.h"
#include "http/handlers.h"

void http_get_health(struct request *request)
{
    struct bytes body = {0};
    struct error error;
    bool healthy = queue_check_health(request->queue, &error);
    error.code = ERROR_UNAVAILABLE;
    bytes_puts(&body, request->queue->paused ? "{\"status\":\"ok\",\"paused\":true}"
                                             : "{\"status\":\"ok\",\"paused\":false}");
    reply_outcome(request, healthy, &body, &error);
}

static void put_worker(struct bytes *out, const struct worker_state *worker)
{
    bytes_puts(out, "{\"name\":");
    json_put_string(out, worker->info.name);
    bytes_printf(out, ",\"type\":\"%s\",\"status\":\"%s\",", device_type_name(&worker->info),
                 worker_status_name(worker->status));
    bytes_printf(out, worker->pid ? "\"pid\":%d" : "\"pid\":null", worker->pid);
    bytes_puts(out, ",\"worker\":");
    json_put_string(out, worker->name);
    bytes_puts(out, ",\"driver\":");
    json_put_string(out, worker->info.driver);
    bytes_printf(out,
                 ",\"compute_units\":%u,\"memory_bytes\":%" PRIu64 ",\"memory_used_bytes\":%" PRIu64
                 ",\"restarts\":%" PRIu64 ",\"last_problem\":",
                 worker->info.units, worker->info.memory, worker->memory_used, worker->restarts);
    json_put_string(out, worker->problem[0] ? worker->problem : NULL);
    bytes_putc(out, '}');
}

void http_list_devices(struct request *request)
{
    struct bytes body = {0};
    struct worker_state worker;
    bytes_puts(&body, "{\"devices\":[");
    for (size_t i = 0; roster_get(&request->queue->roster, i, &worker); i++) {
        bytes_puts(&body, i ? "," : "");
        put_worker(&body, &worker);
    }
    const struct unused_devices *unused = &request->queue->unused;
    bytes_puts(&body, "],\"unused\":[");
    for (size_t i = 0; i < unused->count; i++) {
        bytes_puts(&body, i ? ",{\"name\":" : "{\"name\":");
        json_put_string(&body, unused->devices[i].name);
        bytes_puts(&body, ",\"reason\":");
        json_put_string(&body, unused->devices[i].reason);
        bytes_putc(&body, '}');
    }
    bytes_puts(&body, "]}");
    reply_json(request, MHD_HTTP_OK, &body, NULL);
}

static void set_paused(struct request *request, bool paused)
{
    struct bytes body = {0};
    struct error error;
    bytes_puts(&body, paused ? "{\"paused\":true}" : "{\"paused\":false}");
    reply_outcome(request, queue_set_paused(request->queue, paused, &error), &body, &error);
}

void http_pause_queue(struct request *request)
{
    set_paused(request, true);
}

void http_resume_queue(struct request *request)
{
    set_paused(request, false);
}
