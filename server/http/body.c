#include "http/body.h"

#include <inttypes.h>
#include <string.h>

enum {
    BUFFERED_BODIES = 4 /* of the largest size, in memory at once */
};

bool body_check_size(const struct http_options *options, uint64_t bytes, struct error *error)
{
    return bytes <= options->max_body ||
           error_set(error, ERROR_TOO_LARGE,
                     "a body may be %" PRIu64 " bytes at most (--max-body); upload large inputs "
                     "with `curl -T FILE URL/arrays/`",
                     options->max_body);
}

bool body_append(struct request *request, const char *data, size_t size, struct error *error)
{
    struct http *http = request->http;
    uint64_t length = request->body.length + size;
    if (!body_check_size(&http->options, length, error))
        return false;
    if (length > BODY_SMALL_BYTES &&
        http->buffered_bytes > BUFFERED_BODIES * http->options.max_body)
        return error_set(error, ERROR_OVERLOADED,
                         "too many large requests are under way; try again");
    bytes_append(&request->body, data, size);
    if (!bytes_check(&request->body, error))
        return false;
    http->buffered_bytes += size;
    request->charged += size;
    return true;
}

struct coded_body {
    struct stream stream;
    struct bytes bytes;
    size_t taken;
};

static ssize_t read_coded(struct stream *stream, void *destination, size_t capacity,
                          struct error *error)
{
    (void)error;
    struct coded_body *coded = CONTAINER_OF(stream, struct coded_body, stream);
    size_t size = MIN(capacity, coded->bytes.length - coded->taken);
    memcpy(destination, coded->bytes.data + coded->taken, size);
    coded->taken += size;
    return (ssize_t)size;
}

static bool append_stream(struct request *request, struct stream *stream, struct error *error)
{
    for (char piece[32 * KIB];;) {
        ssize_t got = stream->read(stream, piece, sizeof piece, error);
        if (got <= 0)
            return got == 0;
        if (!body_append(request, piece, (size_t)got, error))
            return false;
    }
}

bool body_decode(struct request *request, struct error *error)
{
    if (!request->coding || request->body.length == 0)
        return true;
    struct coded_body coded = {.stream.read = read_coded, .bytes = request->body};
    struct stream *plain = request->coding->open(&coded.stream, error);
    if (!plain)
        return false;
    request->body = (struct bytes){0};
    bool ok = append_stream(request, plain, error);
    request->coding->close(plain);
    bytes_free(&coded.bytes);
    return ok;
}
