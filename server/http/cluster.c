/* The routes for workers on other machines, which cluster/call.h describes. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cluster/front/fleet.h"
#include "http/handlers.h"

static const char BINARY[] = "application/octet-stream";

static bool check_fleet(const struct request *request, struct error *error)
{
    return request->queue->fleet ||
           error_set(error, ERROR_CONFLICT, "this daemon takes no workers; start it with --nats");
}

static void reply_binary(struct request *request, bool ok, struct bytes *body,
                         const struct error *error)
{
    if (ok)
        reply_bytes(request, MHD_HTTP_OK, BINARY, body);
    else
        reply_error(request, error);
    bytes_free(body);
}

static void answer_call(struct request *request,
                        bool (*answer)(struct fleet *fleet, const struct call *call,
                                       struct bytes *reply, struct error *error))
{
    struct call call;
    struct bytes body = {0};
    struct error error;
    bool ok = check_fleet(request, &error);
    if (ok)
        ok = call_decode(&request->body, &call, &error);
    if (ok)
        ok = answer(request->queue->fleet, &call, &body, &error);
    reply_binary(request, ok, &body, &error);
}

static void take_heartbeat(struct request *request)
{
    answer_call(request, fleet_heartbeat);
}

static void claim_task(struct request *request)
{
    answer_call(request, fleet_claim);
}

static void release_task(struct request *request)
{
    answer_call(request, fleet_release);
}

static void take_result(struct request *request)
{
    struct error error;
    bool ok = check_fleet(request, &error);
    if (ok)
        ok = fleet_receive(request->queue->fleet, upload_content(request->upload)->body, &error);
    reply_binary(request, ok, &(struct bytes){0}, &error);
}

static int open_file(const struct request *request, struct stat *status, struct error *error)
{
    uint64_t file;
    const struct column_folder *folder = store_folder(request->queue->store);
    bool is_named = column_file_number(request->segment, &file);
    int fd = is_named ? column_open_file(folder, request->segment) : -1;
    if (fd >= 0 && fstat(fd, status) == 0)
        return fd;
    if (!is_named || errno == ENOENT)
        error_fill(error, ERROR_NOT_FOUND, "", "there is no such array file");
    else
        error_fill_errno(error, "cannot open the array file %s", request->segment);
    if (fd >= 0)
        close(fd);
    return -1;
}

static void send_file(struct request *request)
{
    struct stat status;
    struct error error;
    int fd = check_fleet(request, &error) ? open_file(request, &status, &error) : -1;
    if (fd < 0) {
        reply_error(request, &error);
        return;
    }
    struct MHD_Response *response = MHD_create_response_from_fd64((uint64_t)status.st_size, fd);
    if (!response)
        close(fd);
    reply_response(request, MHD_HTTP_OK,
                   response_with(response, MHD_HTTP_HEADER_CONTENT_TYPE, BINARY));
}

const struct route cluster_routes[] = {
    {"POST", "/cluster/heartbeat", ROUTE_POOLED, take_heartbeat, ""},
    {"POST", "/cluster/claim", ROUTE_QUICK, claim_task, ""},
    {"POST", "/cluster/release", ROUTE_QUICK, release_task, ""},
    {"GET", "/cluster/files/*", ROUTE_POOLED, send_file, ""},
    {"POST", "/cluster/results", ROUTE_UPLOAD, take_result, ""},
    {0},
};
