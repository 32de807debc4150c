#include "codecs/zstd.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/util.h"

/* A frame chooses its window: libzstd allows 128 MiB. This bounds those of all streams together. */
#define SHARED_BYTES GIB

static _Atomic uint64_t bytes_in_use;

struct zstd {
    struct stream stream;
    struct stream *source;
    ZSTD_DCtx *inflater;
    uint64_t charged; /* to bytes_in_use */
    bool between_frames;
    ZSTD_inBuffer pending;
    char input[128 * KIB];
};

bool zstd_recognise(const char *head, size_t length)
{
    uint32_t magic = 0;
    memcpy(&magic, head, MIN(length, sizeof magic));
    if (magic == ZSTD_MAGICNUMBER)
        return true;
    /* pzstd starts with a skippable frame. Its mark could be text, but its size has a zero. */
    bool skippable = (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
    return skippable && length >= 8 && head[7] == 0;
}

static bool explain(size_t status, struct error *error)
{
    switch (ZSTD_getErrorCode(status)) {
    case ZSTD_error_memory_allocation:
        return error_memory(error);
    case ZSTD_error_frameParameter_windowTooLarge:
        return error_set(error, ERROR_BAD_FILE,
                         "the zstd data needs a window of over 128 MiB; compress it again, with "
                         "--long=27 at most");
    default:
        return error_set(error, ERROR_BAD_FILE,
                         "the zstd data cannot be inflated (%s); compress it again",
                         ZSTD_getErrorName(status));
    }
}

static bool charge_window(struct zstd *zstd, struct error *error)
{
    uint64_t size = ZSTD_sizeof_DCtx(zstd->inflater);
    if (size <= zstd->charged)
        return true;
    uint64_t others = atomic_fetch_add(&bytes_in_use, size - zstd->charged) - zstd->charged;
    zstd->charged = size;
    return others + size <= SHARED_BYTES ||
           error_set(error, ERROR_OVERLOADED, "too much zstd data is being inflated; try again");
}

static bool inflate_some(struct zstd *zstd, ZSTD_outBuffer *out, struct error *error)
{
    size_t status = ZSTD_decompressStream(zstd->inflater, out, &zstd->pending);
    if (ZSTD_isError(status))
        return explain(status, error);
    zstd->between_frames = status == 0;
    return charge_window(zstd, error);
}

/* libzstd leaves a frame's last byte pending until all its output is taken. */
static ssize_t zstd_read(struct stream *stream, void *destination, size_t capacity,
                         struct error *error)
{
    struct zstd *zstd = (struct zstd *)stream;
    ZSTD_outBuffer out = {.dst = destination, .size = capacity};
    while (out.pos == 0) {
        if (zstd->pending.pos == zstd->pending.size) {
            ssize_t got = zstd->source->read(zstd->source, zstd->input, sizeof zstd->input, error);
            if (got < 0 || (got == 0 && zstd->between_frames))
                return got;
            if (got == 0) {
                error_fill(error, ERROR_BAD_FILE, "",
                           "the zstd data ends early; send all of it, with curl -T");
                return -1;
            }
            zstd->pending = (ZSTD_inBuffer){.src = zstd->input, .size = (size_t)got};
        }
        if (!inflate_some(zstd, &out, error))
            return -1;
    }
    return (ssize_t)out.pos;
}

struct stream *zstd_open(struct stream *source, struct error *error)
{
    struct zstd *zstd = calloc(1, sizeof *zstd);
    if (zstd)
        zstd->inflater = ZSTD_createDCtx();
    if (!zstd || !zstd->inflater) {
        free(zstd);
        (void)error_memory(error);
        return NULL;
    }
    zstd->stream.read = zstd_read;
    zstd->source = source;
    return &zstd->stream;
}

void zstd_close(struct stream *stream)
{
    struct zstd *zstd = (struct zstd *)stream;
    bytes_in_use -= zstd->charged;
    ZSTD_freeDCtx(zstd->inflater);
    free(zstd);
}
