/* Inflates a Zstandard stream of one or more frames. See compression.h. */
#pragma once

#include "codecs/stream.h"

bool zstd_recognise(const char *head, size_t length);
struct stream *zstd_open(struct stream *source, struct error *error);
void zstd_close(struct stream *stream);
