/*
 * A result gives the `data` of each array of up to 1,000 elements. Where those are long texts, the
 * stored result has a gap in its place, and this fills it from the column as the record is sent.
 */
#pragma once

#include "codecs/export.h"
#include "store/store.h"

/* Start from {0}. */
struct large_text {
    struct bytes held; /* a record's text, from the array with its first gap on */
    size_t sent;
    struct column column;
    struct export *export; /* of the gap at `sent` */
};

/* If the record that ends `out` has a gap after `result_at`, takes over its text from there. */
void large_text_hold_back(struct large_text *text, struct bytes *out, size_t result_at);
bool large_text_is_pending(const struct large_text *text);
/* Appends some more of the record, with its gaps filled. */
bool large_text_put(struct large_text *text, struct store *store, struct bytes *out,
                    struct error *error);
void large_text_free(struct large_text *text);
