/*
 * The pool makes one piece at a time, while the connection is suspended. The first is made before
 * the status is sent; a failure in a later one can only cut the transfer short, which framing.c
 * lets the client see.
 */
#include "http/stream.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "http/framing.h"

#define SILENCE_MS 3000 /* after which a client that has hung up is not waited for */

struct body_stream {
    struct chore chore;
    struct http *http;
    struct MHD_Connection *connection;
    struct body_maker *maker;
    struct bytes piece;
    size_t sent;
    int socket;
    double sent_ms; /* when it last had something to send */
    bool failed;
};

static bool make_piece(struct body_maker *maker, struct bytes *piece, struct error *error)
{
    bytes_resize(piece, 0);
    if (!maker->make(maker, piece, error))
        return false;
    return bytes_check(piece, error);
}

static void refill(struct chore *chore)
{
    struct body_stream *stream = CONTAINER_OF(chore, struct body_stream, chore);
    struct error error;
    stream->sent = 0;
    stream->failed = !make_piece(stream->maker, &stream->piece, &error);
    if (stream->failed)
        log_error("a reply was cut short: %s", error.message);
    MHD_resume_connection(stream->connection);
}

static ssize_t read_piece(void *context, uint64_t position, char *buffer, size_t capacity)
{
    (void)position;
    struct body_stream *stream = context;
    if (stream->failed)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t size = MIN(capacity, stream->piece.length - stream->sent);
    if (size == 0 && stream->maker->finished)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (stream->http->stopping && !stream->maker->outlasts_stop)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    /* Only sending would show that the client has gone. */
    if (size == 0 && stream->piece.length == 0 && clock_ms() - stream->sent_ms > SILENCE_MS &&
        framing_has_hung_up(stream->socket))
        return MHD_CONTENT_READER_END_WITH_ERROR;
    if (size == 0) {
        MHD_suspend_connection(stream->connection);
        pool_post(stream->http->pool, &stream->chore);
        return 0;
    }
    memcpy(buffer, stream->piece.data + stream->sent, size);
    stream->sent += size;
    stream->sent_ms = clock_ms();
    return (ssize_t)size;
}

static void free_stream(void *context)
{
    struct body_stream *stream = context;
    stream->maker->free(stream->maker);
    bytes_free(&stream->piece);
    free(stream);
}

/* Takes over the maker and the piece, whatever the outcome. */
static struct MHD_Response *respond_in_pieces(const struct request *request,
                                              struct body_maker *maker, struct bytes *piece)
{
    struct body_stream *stream = malloc(sizeof *stream);
    if (!stream) {
        maker->free(maker);
        bytes_free(piece);
        return NULL;
    }
    *stream = (struct body_stream){
        .chore.run = refill,
        .http = request->http,
        .connection = request->connection,
        .maker = maker,
        .piece = *piece,
        .socket = framing_socket(request),
        .sent_ms = clock_ms(),
    };
    struct MHD_Response *response = MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, 32 * KIB, read_piece, stream, free_stream);
    if (!response)
        free_stream(stream);
    return response;
}

void reply_stream(struct request *request, const char *type, const char *location,
                  struct body_maker *maker)
{
    struct bytes piece = {0};
    struct error error;
    if (!make_piece(maker, &piece, &error)) {
        maker->free(maker);
        bytes_free(&piece);
        reply_error(request, &error);
        return;
    }
    unsigned status = maker->status;
    bool is_whole = maker->finished;
    struct MHD_Response *response;
    if (is_whole) {
        maker->free(maker);
        response = response_of(&piece);
    } else {
        response = respond_in_pieces(request, maker, &piece);
    }
    response = response_with(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    response = response_with(response, MHD_HTTP_HEADER_LOCATION, location);
    response = response_with(response, "X-Content-Type-Options", "nosniff");
    if (is_whole)
        reply_response(request, status, response);
    else
        reply_unsized(request, status, response);
}
