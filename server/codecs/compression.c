#include "codecs/compression.h"

#include <strings.h>

#include "base/util.h"
#include "codecs/gzip.h"
#include "codecs/zstd.h"

static const struct compression compressions[] = {
    {.name = "gzip", .recognise = gzip_recognise, .open = gzip_open, .close = gzip_close},
    {.name = "deflate", .open = gzip_open_zlib, .close = gzip_close},
    {.name = "zstd", .recognise = zstd_recognise, .open = zstd_open, .close = zstd_close},
};

const struct compression *compression_find(const char *name)
{
    if (strcasecmp(name, "x-gzip") == 0)
        name = "gzip";
    for (size_t i = 0; i < COUNT_OF(compressions); i++) {
        if (strcasecmp(name, compressions[i].name) == 0)
            return &compressions[i];
    }
    return NULL;
}

const struct compression *compression_recognise(const char *head, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(compressions); i++) {
        if (compressions[i].recognise && compressions[i].recognise(head, length))
            return &compressions[i];
    }
    return NULL;
}
