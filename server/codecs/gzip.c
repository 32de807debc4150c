#include "codecs/gzip.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/util.h"

struct gzip {
    struct stream stream;
    struct stream *source;
    const char *name;
    z_stream inflater;
    bool between_members;
    unsigned char input[64 * KIB];
};

bool gzip_recognise(const char *head, size_t length)
{
    return length >= 3 && memcmp(head, "\x1F\x8B\x08", 3) == 0;
}

static bool inflate_some(struct gzip *gzip, struct error *error)
{
    z_stream *inflater = &gzip->inflater;
    if (gzip->between_members && *inflater->next_in == 0) { /* tape blocks are padded with zeros */
        inflater->next_in++;
        inflater->avail_in--;
        return true;
    }
    int status = inflate(inflater, Z_NO_FLUSH);
    gzip->between_members = status == Z_STREAM_END;
    if (gzip->between_members)
        status = inflateReset(inflater);
    if (status == Z_MEM_ERROR)
        return error_memory(error);
    return status == Z_OK ||
           error_set(error, ERROR_BAD_FILE, "the %s file is damaged (%s); compress it again",
                     gzip->name, inflater->msg ? inflater->msg : "it cannot be inflated");
}

static ssize_t gzip_read(struct stream *stream, void *destination, size_t capacity,
                         struct error *error)
{
    struct gzip *gzip = (struct gzip *)stream;
    z_stream *inflater = &gzip->inflater;
    uInt wanted = (uInt)MIN(capacity, GIB);
    inflater->next_out = destination;
    inflater->avail_out = wanted;
    while (inflater->avail_out == wanted) {
        if (inflater->avail_in == 0) {
            ssize_t got = gzip->source->read(gzip->source, gzip->input, sizeof gzip->input, error);
            if (got < 0 || (got == 0 && gzip->between_members))
                return got;
            if (got == 0) {
                error_fill(error, ERROR_BAD_FILE, "",
                           "the %s file ends early; send all of it, with curl -T", gzip->name);
                return -1;
            }
            inflater->next_in = gzip->input;
            inflater->avail_in = (uInt)got;
        }
        if (!inflate_some(gzip, error))
            return -1;
    }
    return wanted - inflater->avail_out;
}

static struct stream *open_as(const char *name, int window_bits, struct stream *source,
                              struct error *error)
{
    struct gzip *gzip = calloc(1, sizeof *gzip);
    if (!gzip || inflateInit2(&gzip->inflater, window_bits) != Z_OK) {
        free(gzip);
        (void)error_memory(error);
        return NULL;
    }
    gzip->stream.read = gzip_read;
    gzip->source = source;
    gzip->name = name;
    return &gzip->stream;
}

struct stream *gzip_open(struct stream *source, struct error *error)
{
    return open_as("gzip", 16 + MAX_WBITS, source, error);
}

struct stream *gzip_open_zlib(struct stream *source, struct error *error)
{
    return open_as("deflate", MAX_WBITS, source, error);
}

void gzip_close(struct stream *stream)
{
    struct gzip *gzip = (struct gzip *)stream;
    inflateEnd(&gzip->inflater);
    free(gzip);
}
