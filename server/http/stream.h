/* A reply whose body is made a piece at a time, as the client takes it. */
#pragma once

#include "http/range.h"

/* Embedded in whatever keeps the body's state. */
struct body_maker {
    /*
     * Appends some more to `piece`, and sets `finished` with the last. It runs in the pool, and
     * must hold no connection to the database from one piece to the next.
     */
    bool (*make)(struct body_maker *maker, struct bytes *piece, struct error *error);
    void (*free)(struct body_maker *maker);
    unsigned status;                /* the making of the first piece may still change it */
    const struct byte_range *range; /* what the pieces will add up to, where that is known */
    bool finished;
    bool outlasts_stop; /* it is not cut short as soon as the daemon begins to stop */
};

/* Where a listing ends a piece. A body that fits in one is sent whole, with its length. */
#define STREAM_PIECE_BYTES (256 * KIB)

/*
 * Takes over the maker. If the first piece cannot be made, the reply is that error. `location`
 * may be NULL.
 */
void reply_stream(struct request *request, const char *type, const char *location,
                  struct body_maker *maker);
