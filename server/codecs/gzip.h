/* Inflates a gzip stream of one or more members, checking each one's CRC. */
#pragma once

#include "codecs/stream.h"

#define GZIP_MAGIC "\x1F\x8B\x08"

/* `source` must outlive the stream that is returned. */
struct stream *gzip_open(struct stream *source, struct error *error);
/* Accepts NULL. */
void gzip_close(struct stream *stream);
