/*
 * Appending to the array that has a name. Each of its columns gains a segment, and the new array is
 * a longer prefix of each series; docs/format.md has the rules.
 *
 * So that segments stay few, the new rows are merged with those before them for as long as those
 * are not many more. A row is thus copied a few times in its life, and never once its segment is
 * large.
 */
#pragma once

#include "store/arrays.h"

#include "store/writer.h"

struct append_request {
    const struct new_array *rows; /* under the name that they are for */
    const char *key;              /* an Idempotency-Key, or NULL */
    int64_t *array_id;            /* is set before `then` is called */

    /* In the same transaction: `check` may refuse a new append, and `then` follows any. */
    writer_change *check, *then;
    void *context;
};

/* Waits for the commit. Whatever the outcome, the rows' files are no longer the caller's. */
bool append_rows(struct store *store, struct writer *writer, const struct append_request *request,
                 struct error *error);

/*
 * Lists an array's columns of hex codes, each name with its NUL. A column that is alone matches
 * without a name, and is listed as "". A free name has none.
 */
bool append_list_code_columns(struct store *store, const char *name, struct bytes *names,
                              struct error *error);
