/* Replies, and the one place that gives errors their HTTP status. */
#include <string.h>

#include "codecs/json.h"
#include "http/request.h"
#include "http/upload.h"

static unsigned status_of(enum error_code code)
{
    switch (code) {
    case ERROR_UNAUTHORIZED:
        return MHD_HTTP_UNAUTHORIZED;
    case ERROR_FORBIDDEN:
        return MHD_HTTP_FORBIDDEN;
    case ERROR_NOT_FOUND:
        return MHD_HTTP_NOT_FOUND;
    case ERROR_METHOD_NOT_ALLOWED:
        return MHD_HTTP_METHOD_NOT_ALLOWED;
    case ERROR_CONFLICT:
        return MHD_HTTP_CONFLICT;
    case ERROR_TOO_LARGE:
        return MHD_HTTP_CONTENT_TOO_LARGE;
    case ERROR_PRECONDITION_FAILED:
        return MHD_HTTP_PRECONDITION_FAILED;
    case ERROR_UNSUPPORTED_ENCODING:
        return MHD_HTTP_UNSUPPORTED_MEDIA_TYPE;
    case ERROR_OVERLOADED:
        return MHD_HTTP_TOO_MANY_REQUESTS;
    case ERROR_UNAVAILABLE:
    case ERROR_OUT_OF_MEMORY:
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    case ERROR_STORAGE:
        return MHD_HTTP_INSUFFICIENT_STORAGE;
    case ERROR_DAMAGED_ARRAY:
    case ERROR_INTERNAL:
        return MHD_HTTP_INTERNAL_SERVER_ERROR;
    default:
        return MHD_HTTP_BAD_REQUEST;
    }
}

struct MHD_Response *response_with(struct MHD_Response *response, const char *name,
                                   const char *value)
{
    if (!response || !value || MHD_add_response_header(response, name, value) == MHD_YES)
        return response;
    MHD_destroy_response(response);
    return NULL;
}

struct MHD_Response *response_of(struct bytes *body)
{
    struct MHD_Response *response =
        body->failed
            ? NULL
            : MHD_create_response_from_buffer(body->length, body->data, MHD_RESPMEM_MUST_FREE);
    if (response)
        *body = (struct bytes){0};
    bytes_free(body);
    return response;
}

static struct MHD_Response *json_response(struct bytes *body)
{
    bytes_putc(body, '\n');
    return response_with(response_of(body), MHD_HTTP_HEADER_CONTENT_TYPE, "application/json");
}

static void deliver(struct request *request, unsigned status, struct MHD_Response *response)
{
    request->status = status;
    request->response = response;
    if (request->upload)
        upload_note_reply(request->upload);
    else if (request->suspended)
        MHD_resume_connection(request->connection);
}

/* Preconditions count only for a GET that would otherwise succeed, so they are judged last. */
static void deliver_read(struct request *request, unsigned status, struct MHD_Response *response)
{
    const char *tag = request->tag;
    struct error error;
    if (!preconditions_check_read(&request->preconditions, tag, &error)) {
        MHD_destroy_response(response);
        request->is_streamed = false;
        reply_error(request, &error);
        return;
    }
    bool known = preconditions_know(&request->preconditions, tag);
    deliver(request, known ? MHD_HTTP_NOT_MODIFIED : status,
            response_with(response, MHD_HTTP_HEADER_ETAG, tag[0] ? tag : NULL));
}

void reply_response(struct request *request, unsigned status, struct MHD_Response *response)
{
    bool is_found = status == MHD_HTTP_OK || status == MHD_HTTP_PARTIAL_CONTENT ||
                    status == MHD_HTTP_RANGE_NOT_SATISFIABLE;
    if (response && is_found && route_only_reads(request->route))
        deliver_read(request, status, response);
    else
        deliver(request, status, response);
}

void reply_unsized(struct request *request, unsigned status, struct MHD_Response *response)
{
    request->is_streamed = true;
    reply_response(request, status, response);
}

void reply_bytes(struct request *request, unsigned status, const char *type, struct bytes *body)
{
    reply_response(request, status,
                   response_with(response_of(body), MHD_HTTP_HEADER_CONTENT_TYPE, type));
}

void reply_json(struct request *request, unsigned status, struct bytes *body, const char *location)
{
    reply_response(request, status,
                   response_with(json_response(body), MHD_HTTP_HEADER_LOCATION, location));
}

/* HEAD has a line of its own, for programs that compare the first with what they know. */
static struct MHD_Response *with_allow(struct MHD_Response *response, const char *methods)
{
    const char *head = strstr(methods, "GET") ? "HEAD" : NULL;
    response = response_with(response, MHD_HTTP_HEADER_ALLOW, methods);
    return response_with(response, MHD_HTTP_HEADER_ALLOW, head);
}

struct MHD_Response *response_of_error(const struct error *error)
{
    struct bytes body = {0};
    bytes_puts(&body, "{\"error\":");
    json_put_error(&body, error);
    bytes_putc(&body, '}');
    return json_response(&body);
}

void reply_error(struct request *request, const struct error *error)
{
    unsigned status = status_of(error->code);
    struct MHD_Response *response = response_of_error(error);
    if (status == MHD_HTTP_UNAUTHORIZED)
        response = response_with(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        response = with_allow(response, request->allowed_methods);
    if (status == MHD_HTTP_UNSUPPORTED_MEDIA_TYPE)
        response = response_with(response, MHD_HTTP_HEADER_ACCEPT_ENCODING, COMPRESSION_NAMES);
    if (status == MHD_HTTP_TOO_MANY_REQUESTS || status == MHD_HTTP_SERVICE_UNAVAILABLE)
        response = response_with(response, MHD_HTTP_HEADER_RETRY_AFTER, "1");
    deliver(request, status, response);
}

void reply_no_memory(struct request *request)
{
    struct error error;
    error_memory(&error);
    reply_error(request, &error);
}

void reply_outcome(struct request *request, bool ok, struct bytes *body, const struct error *error)
{
    if (ok)
        reply_json(request, MHD_HTTP_OK, body, NULL);
    else
        reply_error(request, error);
    bytes_free(body);
}
