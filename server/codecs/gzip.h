/* Inflates a gzip stream of one or more members, checking each one's CRC. See compression.h. */
#pragma once

#include "codecs/stream.h"

bool gzip_recognise(const char *head, size_t length);
struct stream *gzip_open(struct stream *source, struct error *error);
/* For the same data in zlib's wrapping, which HTTP calls deflate. */
struct stream *gzip_open_zlib(struct stream *source, struct error *error);
void gzip_close(struct stream *stream);
