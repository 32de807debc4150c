/* A request's life, and reading its target and query. */
#include "http/request.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "codecs/number.h"

static size_t scheme_length(const char *target)
{
    if (strncasecmp(target, "http://", strlen("http://")) == 0)
        return strlen("http://");
    return strncasecmp(target, "https://", strlen("https://")) == 0 ? strlen("https://") : 0;
}

struct request *request_create(struct http *http, struct MHD_Connection *connection,
                               const char *target)
{
    size_t scheme = scheme_length(target);
    size_t authority = scheme ? strcspn(target + scheme, "/?") : 0;
    const char *path = target + scheme + authority;
    size_t length = strcspn(path, "?");
    struct request *request = calloc(1, sizeof *request + authority + length + 2);
    if (!request)
        return NULL;
    request->http = http;
    request->connection = connection;
    request->queue = http->queue;
    request->authority = scheme ? memcpy(request->target, target + scheme, authority) : NULL;
    request->path = length ? memcpy(request->target + authority + 1, path, length) : "/";
    return request;
}

uint64_t request_declared_length(const struct request *request)
{
    const char *length = request_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    return length ? strtoull(length, NULL, 10) : 0;
}

const char *request_host(const struct request *request)
{
    return request->authority ? request->authority : request_header(request, MHD_HTTP_HEADER_HOST);
}

const char *request_header(const struct request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *request_argument(const struct request *request, const char *name)
{
    const char *value = NULL;
    if (MHD_lookup_connection_value_n(request->connection, MHD_GET_ARGUMENT_KIND, name,
                                      strlen(name), &value, NULL) == MHD_NO)
        return NULL;
    return value && value[0] ? value : NULL;
}

bool request_count(const struct request *request, const char *name, uint64_t min, uint64_t max,
                   uint64_t *value, struct error *error)
{
    const char *text = request_argument(request, name);
    struct number number;
    union scalar count;
    if (!text)
        return true;
    if (!number_parse(text, strlen(text), &number, error) ||
        !number_convert(number, DTYPE_UINT64, &count) || count.u < min || count.u > max)
        return error_invalid(error, name, "%s must be an integer from %" PRIu64 " to %" PRIu64,
                             name, min, max);
    *value = count.u;
    return true;
}

bool request_flag(const struct request *request, const char *name, bool *value, struct error *error)
{
    const char *text = request_argument(request, name);
    if (!text)
        return true;
    *value = strcmp(text, "true") == 0;
    return *value || strcmp(text, "false") == 0 ||
           error_invalid(error, name, "%s must be true or false", name);
}

bool request_search(const struct request *request, const char **search, struct error *error)
{
    enum {
        LONGEST = 1000
    };
    const char *text = request_argument(request, "search");
    *search = text && text[0] ? text : NULL;
    return !text || strlen(text) <= LONGEST ||
           error_invalid(error, "search", "search may have up to %d bytes", LONGEST);
}

bool request_page(const struct request *request, struct page *page, struct error *error)
{
    enum {
        DEFAULT_LIMIT = 100,
        LARGEST_LIMIT = 1000
    };
    uint64_t limit = DEFAULT_LIMIT, before = INT64_MAX;
    if (!request_count(request, "limit", 1, UINT64_MAX, &limit, error))
        return false;
    if (!request_count(request, "cursor", 0, INT64_MAX, &before, error))
        return error_invalid(error, "cursor", "cursor must be the `next` of the page before");
    *page = (struct page){.before = (int64_t)before, .limit = (int64_t)MIN(limit, LARGEST_LIMIT)};
    return true;
}

void page_close(struct bytes *out, int64_t next)
{
    bytes_printf(out, next ? "],\"next\":\"%" PRId64 "\"}" : "],\"next\":null}", next);
}

struct argument_check {
    const char *known;
    struct error *error;
    bool ok;
};

static bool has_word(const char *words, const char *word)
{
    while (*words) {
        size_t length = strcspn(words, " ");
        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

static enum MHD_Result check_argument(void *context, enum MHD_ValueKind kind, const char *name,
                                      const char *value)
{
    (void)kind, (void)value;
    struct argument_check *check = context;
    check->ok = !name[0] || has_word(check->known, name) ||
                error_at(check->error, ERROR_UNKNOWN_FIELD, name,
                         "this route has no argument \"%.100s\"; it takes: %s", name,
                         check->known[0] ? check->known : "none");
    return check->ok ? MHD_YES : MHD_NO;
}

bool request_check_arguments(const struct request *request, struct error *error)
{
    struct argument_check check = {.known = request->route->arguments, .error = error, .ok = true};
    if (check.known)
        MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, check_argument,
                                  &check);
    return check.ok;
}

bool request_may_proceed(const struct request *request, struct error *error)
{
    return !request->http->stopping ||
           error_set(error, ERROR_UNAVAILABLE, "the daemon is stopping; try again shortly");
}

static void run_step(struct chore *chore)
{
    struct request *request = CONTAINER_OF(chore, struct request, chore);
    request->step(request);
}

static struct chore *chore_for(struct request *request, void (*step)(struct request *request))
{
    request->step = step;
    request->chore.run = run_step;
    return &request->chore;
}

void request_continue(struct request *request, void (*step)(struct request *request))
{
    pool_post(request->http->pool, chore_for(request, step));
}

void request_continue_quietly(struct request *request, void (*step)(struct request *request))
{
    pool_post_quietly(request->http->pool, chore_for(request, step));
}

void request_drop_body(struct request *request)
{
    request->http->buffered_bytes -= request->charged;
    request->charged = 0;
    bytes_free(&request->body);
}

void request_free(struct request *request)
{
    if (request->response)
        MHD_destroy_response(request->response);
    request_drop_body(request);
    preconditions_free(&request->preconditions);
    free(request->segment);
    request->http->requests -= request->begun;
    free(request);
}
