/*
 * One thread runs libmicrohttpd's event loop, and never waits for the disk. It checks a request's
 * headers and gathers its body. Then, unless the handler is quick, it suspends the connection and
 * passes the request on; whoever replies resumes it. A suspended connection cannot be closed under
 * its handler, so the request belongs to the handler until the reply.
 *
 * A reply before the body has been read is lost on most clients, so a refusal waits until the body
 * has been drained, unless the client has asked before sending it.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <malloc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "column/folder.h"
#include "http/body.h"
#include "http/framing.h"
#include "http/headers.h"
#include "http/listener.h"
#include "http/monitor.h"
#include "http/request.h"
#include "http/upload.h"

enum {
    POOL_THREADS = 8,
    SPARE_CONNECTIONS = 256, /* past the limit, on which to say so */
    SPARE_DESCRIPTORS = 512,
    FEWEST_UPLOAD_FILES = 2048, /* the widest table's columns, with the spools of their rows */
    FILES_PER_UPLOAD = 64,
    STOP_PATIENCE_MS = 3000,
};
#define CONNECTION_MEMORY (64 * KIB)
#define DRAIN_BYTES (64 * MIB) /* a refused body of more than this is cut off */

static bool check_size(const struct request *request, struct error *error)
{
    const struct http_options *options = &request->http->options;
    uint64_t bytes = request_declared_length(request);
    return request->route->mode == ROUTE_UPLOAD ? upload_check_size(options, bytes, error)
                                                : body_check_size(options, bytes, error);
}

static bool admit(struct request *request, const char *method, struct error *error)
{
    struct http *http = request->http;
    bool routed = route_find(request, method, error);
    if (!access_check(&http->access, request, error) || !routed)
        return false;
    if (!request_may_proceed(request, error))
        return false;
    if (http->connections > http->options.max_connections && !request->route->is_public)
        return error_set(error, ERROR_OVERLOADED,
                         "more than %" PRIu64
                         " connections are open (--max-connections); try again",
                         http->options.max_connections);
    if (!request_check_arguments(request, error))
        return false;
    if (!check_size(request, error) || !headers_read(request, error))
        return false;
    if (request->route->mode == ROUTE_UPLOAD)
        return upload_begin(request, error);
    return true;
}

static enum MHD_Result send_reply(struct request *request)
{
    struct MHD_Response *response = request->response;
    if (request->http->connections > request->http->options.max_connections)
        response = response_with(response, MHD_HTTP_HEADER_CONNECTION, "close");
    request->response = response;
    request->http->responses[request->status / 100]++;
    if (!response || !framing_begin(request))
        return MHD_NO;
    return MHD_queue_response(request->connection, request->status, response);
}

static enum MHD_Result send_refusal(struct request *request)
{
    reply_error(request, &request->refusal);
    return send_reply(request);
}

/* This sees the path before it is decoded, while %2F is no slash and %00 no end. */
static void *on_uri(void *context, const char *uri, struct MHD_Connection *connection)
{
    return request_create(context, connection, uri ? uri : "");
}

static enum MHD_Result begin(struct request *request, const char *method, const char *version)
{
    struct error error;
    request->begun = true;
    request->is_head = strcmp(method, MHD_HTTP_METHOD_HEAD) == 0;
    request->is_http_1_0 = strcmp(version, MHD_HTTP_VERSION_1_0) == 0;
    request->http->requests++;
    if (!headers_check_framing(request, &request->refusal))
        return send_refusal(request); /* a body with no sure end cannot be drained */
    if (admit(request, method, &error))
        return MHD_YES;
    request->refusal = error;
    bool asked_first = request_header(request, MHD_HTTP_HEADER_EXPECT) && !request->is_http_1_0;
    if (asked_first || request_declared_length(request) > DRAIN_BYTES)
        return send_refusal(request);
    return MHD_YES;
}

static void decode_and_handle(struct request *request)
{
    struct error error;
    if (body_decode(request, &error)) {
        request->route->handle(request);
        return;
    }
    request_drop_body(request);
    reply_error(request, &error);
}

static enum MHD_Result take_body(struct request *request, const char *data, size_t *size)
{
    if (request->upload) {
        upload_feed(request->upload, data, size);
        return MHD_YES;
    }
    if (request->refusal.code)
        request->drained += *size;
    else if (!body_append(request, data, *size, &request->refusal))
        request_drop_body(request);
    *size = 0;
    if (request->body.length > BODY_SMALL_BYTES) /* it keeps others out */
        framing_reveal_hang_up(framing_socket(request));
    return request->drained <= DRAIN_BYTES ? MHD_YES : MHD_NO;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *data, size_t *size, void **state)
{
    (void)context, (void)path;
    struct request *request = *state;
    if (!request)
        return MHD_NO;
    if (!request->begun)
        return begin(request, method, version);
    if (*size > 0)
        return take_body(request, data, size);
    if (request->refusal.code)
        return send_refusal(request);
    if (request->upload)
        return upload_finish(request->upload) ? send_reply(request) : MHD_YES;
    if (request->suspended)
        return send_reply(request);
    if (request->route->mode == ROUTE_QUICK) {
        request->route->handle(request);
        return send_reply(request);
    }
    request->suspended = true;
    MHD_suspend_connection(connection);
    request_continue(request, decode_and_handle);
    return MHD_YES;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode code)
{
    (void)context, (void)connection;
    struct request *request = *state;
    *state = NULL;
    if (!request)
        return;
    framing_end(request, code == MHD_REQUEST_TERMINATED_COMPLETED_OK);
    if (request->upload)
        upload_disconnect(request->upload);
    else
        request_free(request);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode code)
{
    (void)connection, (void)state;
    ((struct http *)context)->connections += code == MHD_CONNECTION_NOTIFY_STARTED ? 1 : -1;
}

static bool load_tls(struct http *http, struct error *error)
{
    const struct http_options *options = &http->options;
    if (!options->tls_cert != !options->tls_key)
        return error_invalid(error, "", "--tls-cert and --tls-key go together");
    if (!options->tls_cert)
        return true;
    if (!file_slurp(AT_FDCWD, options->tls_cert, &http->tls_cert, error))
        return false;
    return file_slurp(AT_FDCWD, options->tls_key, &http->tls_key, error);
}

/* Neither connections nor uploads may take the descriptors that the store or the other needs. */
static void claim_descriptors(struct http_options *options)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        limit.rlim_cur = limit.rlim_max;
    uint64_t all = MIN(limit.rlim_cur, INT_MAX), spare = SPARE_CONNECTIONS + SPARE_DESCRIPTORS;
    uint64_t others = all - MIN(FEWEST_UPLOAD_FILES, all / 2);
    if (others >= options->max_connections + spare) {
        others = options->max_connections + spare;
    } else {
        options->max_connections =
            MIN(options->max_connections, others > 2 * spare ? others - spare : others / 4);
        log_warning("the limit on open files leaves room for %" PRIu64 " connections",
                    options->max_connections);
    }
    uint64_t wanted = MAX(options->max_uploads * FILES_PER_UPLOAD, FEWEST_UPLOAD_FILES);
    folder_limit_descriptors((int)others, (int)MIN(wanted, all - others));
}

/*
 * Left to itself, glibc raises these thresholds to 32 and 64 MiB once it has seen large blocks, and
 * then each thread's arena keeps that much after one large request.
 */
static void limit_memory(struct http_options *options)
{
    mallopt(M_MMAP_THRESHOLD, REQUEST_LARGE_BYTES);
    mallopt(M_TRIM_THRESHOLD, REQUEST_LARGE_BYTES);
    if (options->max_text == 0)
        options->max_text = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize() / 2;
}

static bool open_parts(struct http *http, struct error *error)
{
    const struct http_options *options = &http->options;
    if (options->token_file && !access_load(&http->access, options->token_file, error))
        return false;
    if (!load_tls(http, error))
        return false;
    bytes_puts(&http->url, options->tls_cert ? "https://" : "http://");
    http->listener = listener_open(options->listen, !options->token_file, &http->url, error);
    if (http->listener < 0 || !bytes_check(&http->url, error))
        return false;
    http->stats = stats_create(error);
    if (!http->stats)
        return false;
    http->events = events_start(error);
    if (!http->events)
        return false;
    http->pool = pool_start(POOL_THREADS, error);
    return http->pool != NULL;
}

struct http *http_open(const struct http_options *options, struct error *error)
{
    struct http *http = malloc(sizeof *http);
    if (!http) {
        error_memory(error);
        return NULL;
    }
    *http = (struct http){
        .options = *options, .listener = -1, .uploads.lock = PTHREAD_MUTEX_INITIALIZER};
    claim_descriptors(&http->options);
    limit_memory(&http->options);
    if (open_parts(http, error))
        return http;
    http_free(http);
    return NULL;
}

bool http_serve(struct http *http, struct queue *queue, struct error *error)
{
    bool tls = http->options.tls_cert;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, http->listener},
        {MHD_OPTION_CONNECTION_LIMIT, (intptr_t)http->options.max_connections + SPARE_CONNECTIONS},
        {MHD_OPTION_CONNECTION_TIMEOUT, (intptr_t)ceil(http->options.idle_timeout_s)},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, http},
        {MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)on_uri, http},
        {tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, http->tls_cert.data},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, http->tls_key.data},
        {MHD_OPTION_END},
    };
    unsigned flags =
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | (tls ? MHD_USE_TLS : 0);
    http->queue = queue;
    store_folder(queue->store)->max_text = http->options.max_text;
    http->daemon = MHD_start_daemon(flags, 0, NULL, NULL, on_request, http, MHD_OPTION_ARRAY,
                                    options, MHD_OPTION_END);
    http->listener = -1; /* libmicrohttpd's now */
    return http->daemon ||
           error_set(error, ERROR_UNAVAILABLE, "cannot start serving%s",
                     tls ? "; are --tls-cert and --tls-key a matching pair of PEM files?" : "");
}

void http_observe(void *context, const struct job_change *changes, size_t count)
{
    struct http *http = context;
    stats_note(http->stats, changes, count);
    events_note(http->events, changes, count);
}

const char *http_url(const struct http *http)
{
    return http->url.data;
}

/* libmicrohttpd aborts if it is stopped while a connection is suspended. */
bool http_stop(struct http *http)
{
    if (!http->daemon)
        return true;
    http->stopping = true;
    waiters_release_all(http->queue->waiters);
    events_end_all(http->events);
    for (double deadline = clock_ms() + STOP_PATIENCE_MS; http->requests > 0; usleep(2000)) {
        uploads_interrupt(&http->uploads);
        if (clock_ms() > deadline)
            return false;
    }
    MHD_stop_daemon(http->daemon);
    pool_stop(http->pool);
    http->pool = NULL;
    return true;
}

void http_free(struct http *http)
{
    pool_stop(http->pool);
    if (http->listener >= 0)
        close(http->listener);
    events_free(http->events);
    stats_free(http->stats);
    access_free(&http->access);
    bytes_free(&http->url);
    bytes_free(&http->tls_cert);
    bytes_free(&http->tls_key);
    free(http);
}
