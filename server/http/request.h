/* A request as its handler sees it. */
#pragma once

#include <microhttpd.h>
#include <string.h>

#include "base/pool.h"
#include "http/access.h"
#include "http/events.h"
#include "http/http.h"
#include "http/preconditions.h"
#include "http/upload.h"
#include "monitor/stats.h"

/* Memory for anything larger goes back to the system when it is freed. */
#define REQUEST_LARGE_BYTES (4 * MIB)

struct http {
    struct http_options options;
    struct queue *queue;
    struct access access;
    struct bytes url, tls_cert, tls_key;
    int listener;
    struct MHD_Daemon *daemon;
    struct pool *pool;
    struct uploads uploads;
    atomic_bool stopping;
    _Atomic uint64_t requests, connections, downloads, buffered_bytes;
    _Atomic uint64_t responses[6]; /* by the first digit of the status */
    struct stats *stats;
    struct events *events;
};

struct request {
    struct http *http;
    struct MHD_Connection *connection;
    struct queue *queue;
    const struct route *route;
    char *segment; /* what the route's * matched, decoded */
    struct bytes body;
    const struct compression *coding; /* of the body as it was sent, or NULL */
    struct preconditions preconditions;
    char tag[TAG_SIZE]; /* a GET's handler may set this, as the ETag of a successful reply */
    void *context;      /* the handler's own, between steps */

    /* Not for handlers. */
    struct chore chore;
    void (*step)(struct request *request);
    struct http_upload *upload;
    struct error refusal; /* to be sent once the body has been drained */
    char allowed_methods[48];
    uint64_t charged; /* to http->buffered_bytes, even once the handler has freed the body */
    uint64_t drained;
    bool begun, suspended, is_head, is_http_1_0;
    bool is_streamed, ends_by_closing; /* of the reply: see framing.c */
    unsigned status;
    struct MHD_Response *response;
    const char *path;      /* as it was sent */
    const char *authority; /* NULL unless the target is a whole URL */
    char target[];         /* holds those two */
};

enum route_mode {
    ROUTE_QUICK,  /* the handler runs on the HTTP thread, so it never blocks */
    ROUTE_POOLED, /* it runs in the pool, and may read the disk or wait for a commit */
    ROUTE_UPLOAD, /* it runs on a thread of its own while the body arrives */
};

struct route {
    const char *method;
    const char *path; /* a * matches one segment */
    enum route_mode mode;
    void (*handle)(struct request *request);
    const char *arguments; /* of its query, as in "limit cursor"; NULL for any */
    bool is_public;        /* needs no token */
    bool is_conditional;   /* the handler checks the preconditions as it makes its change */
};

/* Ends with a NULL method. */
extern const struct route routes[];

/* Sets request->route and ->segment. */
bool route_find(struct request *request, const char *method, struct error *error);
static inline bool route_only_reads(const struct route *route)
{
    return strcmp(route->method, "GET") == 0;
}

/* `target` is the request line's, not yet decoded. */
struct request *request_create(struct http *http, struct MHD_Connection *connection,
                               const char *target);

/* The Content-Length, or 0. */
uint64_t request_declared_length(const struct request *request);
/* NULL if absent. */
const char *request_host(const struct request *request);
const char *request_header(const struct request *request, const char *name);
const char *request_argument(const struct request *request, const char *name);
/* Leaves `value` as it is when the argument is absent. */
bool request_count(const struct request *request, const char *name, uint64_t min, uint64_t max,
                   uint64_t *value, struct error *error);
bool request_flag(const struct request *request, const char *name, bool *value,
                  struct error *error);
/* The argument `search`, or NULL if it is absent or empty. */
bool request_search(const struct request *request, const char **search, struct error *error);
/* Refuses query arguments that the route does not take. */
bool request_check_arguments(const struct request *request, struct error *error);

/* A page of a listing: `limit` items with ids below `before`. */
struct page {
    int64_t before, limit;
};

bool request_page(const struct request *request, struct page *page, struct error *error);
/* Ends a listing's JSON, with the cursor for ids below `next`, or none for 0. */
void page_close(struct bytes *out, int64_t next);

/* Frees the body early, before a long wait. */
void request_drop_body(struct request *request);
void request_free(struct request *request);

/* Refuses it if the daemon is stopping. */
bool request_may_proceed(const struct request *request, struct error *error);
/* Goes on with a pooled request in the pool, from any thread. */
void request_continue(struct request *request, void (*step)(struct request *request));
/* The same for all but the last of several, which spares waking a thread for each. */
void request_continue_quietly(struct request *request, void (*step)(struct request *request));

/*
 * Every request gets exactly one reply, from any thread, and must not be touched afterwards.
 * These take over `body`.
 */
void reply_json(struct request *request, unsigned status, struct bytes *body, const char *location);
void reply_bytes(struct request *request, unsigned status, const char *type, struct bytes *body);
/* 200 and the JSON if `ok`, else the error. */
void reply_outcome(struct request *request, bool ok, struct bytes *body, const struct error *error);
void reply_error(struct request *request, const struct error *error);
void reply_no_memory(struct request *request);
/* A NULL response stands for a failed allocation, and closes the connection. */
void reply_response(struct request *request, unsigned status, struct MHD_Response *response);
/* The same, for a response of MHD_SIZE_UNKNOWN. */
void reply_unsized(struct request *request, unsigned status, struct MHD_Response *response);
/* Takes over the body. NULL if it, or this, ran out of memory. */
struct MHD_Response *response_of(struct bytes *body);
struct MHD_Response *response_of_error(const struct error *error);
/* Adds a header; on failure, destroys the response and returns NULL, which it also accepts. */
struct MHD_Response *response_with(struct MHD_Response *response, const char *name,
                                   const char *value);
