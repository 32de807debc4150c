/*
 * The pool makes one piece at a time, while the connection is suspended; for a body of known
 * length, which is quick to make, already while the piece before is being sent. The first is made
 * before the status is sent. A failure in a later one can only cut the transfer short, which the
 * length or framing.c lets the client see.
 */
#include "http/stream.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "http/framing.h"

#define SILENCE_MS 3000 /* after which a client that has hung up is not waited for */

/* What libmicrohttpd sends at once, when it has no chunks to make. It fits a core's cache. */
#define SEND_BYTES (256 * KIB)

enum next_piece {
    NEXT_UNASKED,
    NEXT_IN_POOL,
    NEXT_MADE,
    NEXT_FAILED
};

struct body_stream {
    struct chore chore;
    struct http *http;
    struct MHD_Connection *connection;
    struct body_maker *maker;
    struct bytes piece, next;
    size_t sent;
    bool is_last, reads_ahead;
    int socket;
    double sent_ms; /* when it last had something to send */

    pthread_mutex_t lock; /* guards the rest */
    enum next_piece state;
    bool is_suspended, is_over;
};

static bool make_piece(struct body_maker *maker, struct bytes *piece, struct error *error)
{
    bytes_resize(piece, 0);
    if (!maker->make(maker, piece, error))
        return false;
    return bytes_check(piece, error);
}

static void free_stream(struct body_stream *stream)
{
    stream->maker->free(stream->maker);
    bytes_free(&stream->piece);
    bytes_free(&stream->next);
    free(stream);
}

static void make_next(struct chore *chore)
{
    struct body_stream *stream = CONTAINER_OF(chore, struct body_stream, chore);
    struct error error;
    bool ok = make_piece(stream->maker, &stream->next, &error);
    if (!ok)
        log_error("a reply was cut short: %s", error.message);
    pthread_mutex_lock(&stream->lock);
    bool was_suspended = stream->is_suspended, is_over = stream->is_over;
    stream->state = ok ? NEXT_MADE : NEXT_FAILED;
    stream->is_suspended = false;
    pthread_mutex_unlock(&stream->lock);
    if (was_suspended)
        MHD_resume_connection(stream->connection);
    if (is_over)
        free_stream(stream);
}

static void swap_pieces(struct body_stream *stream)
{
    struct bytes piece = stream->piece;
    stream->piece = stream->next;
    stream->next = piece;
    stream->sent = 0;
}

static void ask_for_next(struct body_stream *stream)
{
    if (!stream->reads_ahead)
        swap_pieces(stream); /* so that one buffer does */
    stream->state = NEXT_IN_POOL;
    pool_post(stream->http->pool, &stream->chore);
}

/* Moves on to the next piece, or else suspends the connection until that is there. */
static enum next_piece turn_piece(struct body_stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    if (stream->state == NEXT_UNASKED)
        ask_for_next(stream);
    enum next_piece found = stream->state;
    if (found == NEXT_IN_POOL) {
        stream->is_suspended = true;
        MHD_suspend_connection(stream->connection);
    } else if (found == NEXT_MADE) {
        swap_pieces(stream);
        stream->is_last = stream->maker->finished;
        stream->state = NEXT_UNASKED;
        if (stream->reads_ahead && !stream->is_last)
            ask_for_next(stream);
    }
    pthread_mutex_unlock(&stream->lock);
    return found;
}

static ssize_t read_piece(void *context, uint64_t position, char *buffer, size_t capacity)
{
    (void)position;
    struct body_stream *stream = context;
    if (stream->sent == stream->piece.length && stream->is_last)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (stream->http->stopping && !stream->maker->outlasts_stop)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    while (stream->sent == stream->piece.length) {
        if (stream->is_last)
            return MHD_CONTENT_READER_END_OF_STREAM;
        enum next_piece next = turn_piece(stream);
        if (next != NEXT_MADE)
            return next == NEXT_FAILED ? MHD_CONTENT_READER_END_WITH_ERROR : 0;
        /* Only sending would show that the client has gone. */
        if (stream->piece.length == 0 && !stream->is_last &&
            clock_ms() - stream->sent_ms > SILENCE_MS && framing_has_hung_up(stream->socket))
            return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    size_t size = MIN(capacity, stream->piece.length - stream->sent);
    memcpy(buffer, stream->piece.data + stream->sent, size);
    stream->sent += size;
    stream->sent_ms = clock_ms();
    return (ssize_t)size;
}

/* A piece that is still being made frees the stream afterwards. */
static void end_stream(void *context)
{
    struct body_stream *stream = context;
    pthread_mutex_lock(&stream->lock);
    bool is_in_use = stream->state == NEXT_IN_POOL;
    stream->is_over = true;
    pthread_mutex_unlock(&stream->lock);
    if (!is_in_use)
        free_stream(stream);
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
        .chore.run = make_next,
        .http = request->http,
        .connection = request->connection,
        .maker = maker,
        .piece = *piece,
        .reads_ahead = maker->range != NULL,
        .socket = framing_socket(request),
        .sent_ms = clock_ms(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    struct MHD_Response *response = MHD_create_response_from_callback(
        maker->range ? maker->range->length : MHD_SIZE_UNKNOWN,
        maker->range ? SEND_BYTES : 32 * KIB, read_piece, stream, end_stream);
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
    bool is_whole = maker->finished, is_sized = maker->range != NULL;
    struct byte_range range = is_sized ? *maker->range : (struct byte_range){0};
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
    if (is_sized)
        response = range_describe(response, &range);
    if (is_whole || is_sized)
        reply_response(request, status, response);
    else
        reply_unsized(request, status, response);
}
