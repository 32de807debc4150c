/*
 * Sends a record without holding what is long in it. A long request or result is read from the
 * database a slice at a time. A result gives the `data` of each array of up to 1,000 elements;
 * where those are long texts, the stored result has a gap in its place, which is filled from the
 * column.
 */
#pragma once

#include "codecs/export.h"
#include "queue/queue.h"
#include "store/records.h"

/* A record's request or result, which never changes once it is stored. */
struct stored_text {
    const char *field;
    size_t length, fetched;
};

/* Start from {0}. */
struct large_text {
    int64_t job_id;
    struct stored_text request, result;
    struct bytes held; /* of the result, from `sent` on */
    size_t sent;
    struct bytes tail; /* the rest of the record */
    struct column column;
    struct export *export; /* of the gap at `sent` */
};

/* Appends the record; or if it is long or has gaps, its start, and the rest is then pending. */
void large_text_begin(struct large_text *text, struct queue *queue, const struct record *record,
                      struct bytes *out);
bool large_text_is_pending(const struct large_text *text);
/* Appends some more of the record. */
bool large_text_put(struct large_text *text, struct store *store, struct bytes *out,
                    struct error *error);
void large_text_free(struct large_text *text);
