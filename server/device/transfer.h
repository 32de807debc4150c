/* Large transfers go through pinned memory in pieces, while the host prepares the next ones. */
#pragma once

#include "device/run.h"

/* Fills `piece` with the bytes at `offset` of what is sent. Called from several threads. */
typedef bool transfer_source(void *context, uint64_t offset, size_t bytes, void *piece,
                             struct error *error);
/* Takes the next piece, whose size is a multiple of every element's unless it is the last. */
typedef bool transfer_sink(void *context, const void *piece, size_t bytes, struct error *error);

bool transfer_send(struct run *run, struct buffer *buffer, uint64_t offset, uint64_t bytes,
                   transfer_source *source, void *context);
bool transfer_receive(struct run *run, struct buffer *buffer, uint64_t offset, uint64_t bytes,
                      transfer_sink *sink, void *context);
