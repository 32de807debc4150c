#include "ingest/source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define PIECE_BYTES (256 * KIB)

static bool read_fully(struct stream *stream, char *destination, size_t length, size_t *got,
                       struct error *error)
{
    for (*got = 0; *got < length;) {
        ssize_t step = stream->read(stream, destination + *got, length - *got, error);
        if (step <= 0)
            return step == 0;
        *got += (size_t)step;
    }
    return true;
}

static ssize_t read_some(struct stream *stream, void *destination, size_t capacity,
                         struct error *error)
{
    struct import_source *source = (struct import_source *)stream;
    ssize_t got = 0;
    if (source->position < source->head_length) {
        got = (ssize_t)MIN(capacity, source->head_length - source->position);
        memcpy(destination, source->head + source->position, (size_t)got);
    } else if (!source->ended) {
        got = source->inner->read(source->inner, destination, capacity, error);
        source->ended = got == 0;
        source->failed = got < 0;
    }
    source->position += (uint64_t)MAX(got, 0);
    if (source->position <= source->limit)
        return got;
    error_fill(error, ERROR_TOO_LARGE, "",
               "the upload, once inflated, is over the limit of %" PRIu64
               " bytes; split it, or raise --max-upload",
               source->limit);
    return -1;
}

bool source_open(struct import_source *source, struct stream *inner, uint64_t limit,
                 struct error *error)
{
    *source = (struct import_source){.stream.read = read_some, .inner = inner, .limit = limit};
    bool ok = read_fully(inner, source->head, sizeof source->head - 1, &source->head_length, error);
    source->ended = source->head_length < sizeof source->head - 1;
    return ok;
}

bool source_starts_with(const struct import_source *source, const char *text)
{
    return strncmp(source->head, text, strlen(text)) == 0;
}

bool source_read(struct import_source *source, void *destination, size_t length, size_t *got,
                 struct error *error)
{
    return read_fully(&source->stream, destination, length, got, error);
}

bool source_spool(struct import_source *source, struct spool *spool, struct error *error)
{
    char *piece = aligned_alloc(COPY_ALIGNMENT, PIECE_BYTES);
    if (!piece)
        return error_memory(error);
    bool ok = true;
    for (size_t got = PIECE_BYTES; ok && got == PIECE_BYTES;) {
        ok = source_read(source, piece, PIECE_BYTES, &got, error);
        if (ok)
            ok = spool_append(spool, piece, got, error);
    }
    free(piece);
    return ok;
}
