#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "http/handlers.h"

const struct route routes[] = {
    {"POST", "/jobs", ROUTE_POOLED, http_submit_jobs, "wait"},
    {"GET", "/jobs", ROUTE_POOLED, http_list_jobs, "status kind label search limit cursor"},
    {"GET", "/jobs/*", ROUTE_POOLED, http_get_job, "wait"},
    {"DELETE", "/jobs/*", ROUTE_POOLED, http_delete_job, ""},
    {"POST", "/jobs/*/cancel", ROUTE_POOLED, http_cancel_job, ""},
    {"POST", "/arrays", ROUTE_UPLOAD, http_store_array, NULL},
    {"GET", "/arrays", ROUTE_POOLED, http_list_arrays, "search replaced limit cursor"},
    {"PUT", "/arrays/*", ROUTE_UPLOAD, http_store_array, NULL, .is_conditional = true},
    {"GET", "/arrays/*", ROUTE_POOLED, http_get_array, ""},
    {"DELETE", "/arrays/*", ROUTE_POOLED, http_delete_array, "", .is_conditional = true},
    {"POST", "/arrays/*/append", ROUTE_UPLOAD, http_append_to_array, NULL, .is_conditional = true},
    {"GET", "/arrays/*/data", ROUTE_POOLED, http_download_array, "format offset limit guard"},
    {"PUT", "/arrays/*/attachment", ROUTE_POOLED, http_attach_array, "job file"},
    {"GET", "/arrays/*/attachment", ROUTE_POOLED, http_get_attachment, ""},
    {"POST", "/queue/pause", ROUTE_POOLED, http_pause_queue, ""},
    {"POST", "/queue/resume", ROUTE_POOLED, http_resume_queue, ""},
    {"GET", "/devices", ROUTE_QUICK, http_list_devices, ""},
    {"GET", "/kinds", ROUTE_QUICK, http_list_kinds, ""},
    {"GET", "/health", ROUTE_QUICK, http_get_health, NULL, .is_public = true},
    {"GET", "/stats", ROUTE_QUICK, http_get_stats, ""},
    {"GET", "/stats/timings", ROUTE_POOLED, http_list_timings, "kind limit"},
    {"GET", "/stats/history", ROUTE_POOLED, http_get_history, "period"},
    {"GET", "/stats/disk", ROUTE_POOLED, http_get_disk, ""},
    {"GET", "/metrics", ROUTE_POOLED, http_get_metrics, NULL},
    {"GET", "/events", ROUTE_QUICK, http_stream_events, "types"},
    {"GET", "/openapi.json", ROUTE_POOLED, http_get_openapi, ""},
    {"GET", "/", ROUTE_QUICK, http_get_dashboard, NULL, .is_public = true},
    {"GET", "/dashboard/*", ROUTE_QUICK, http_get_dashboard, NULL, .is_public = true},
    {0},
};

/* A slash at the end of the path is ignored. */
static bool matches(const char *pattern, const char *path, struct span *segment)
{
    *segment = (struct span){"", 0};
    for (; *pattern; pattern++) {
        size_t length = *pattern == '*' ? strcspn(path, "/") : *pattern == *path;
        if (length == 0)
            return false;
        if (*pattern == '*')
            *segment = (struct span){path, length};
        path += length;
    }
    return !*path || strcmp(path, "/") == 0;
}

static bool decode_segment(struct request *request, struct span segment, struct error *error)
{
    if (segment.length == 0)
        return true;
    request->segment = strndup(segment.data, segment.length);
    if (!request->segment)
        return error_memory(error);
    size_t length = MHD_http_unescape(request->segment);
    return length == strlen(request->segment) ||
           error_invalid(error, "", "a path cannot hold %%00");
}

bool route_find(struct request *request, const char *method, struct error *error)
{
    const char *path = request->path;
    char *allowed = request->allowed_methods;
    method = request->is_head ? "GET" : method;
    const struct route *table = strncmp(path, "/cluster/", 9) == 0 ? cluster_routes : routes;
    for (const struct route *route = table; route->method; route++) {
        struct span segment;
        if (!matches(route->path, path, &segment))
            continue;
        if (strcmp(route->method, method) == 0) {
            request->route = route;
            return decode_segment(request, segment, error);
        }
        size_t used = strlen(allowed);
        snprintf(allowed + used, sizeof request->allowed_methods - used, "%s%s", used ? ", " : "",
                 route->method);
    }
    if (strcmp(method, "PUT") == 0 && matches("/arrays", path, &(struct span){0}))
        return error_set(error, ERROR_METHOD_NOT_ALLOWED,
                         "PUT needs a name, as in /arrays/sales.csv; some versions of curl add "
                         "the file's own only to a URL without a query");
    if (allowed[0])
        return error_set(error, ERROR_METHOD_NOT_ALLOWED, "%.200s takes %s", path, allowed);
    return error_set(error, ERROR_NOT_FOUND,
                     "there is no route %.200s; GET /openapi.json lists them", path);
}
