/* Takes a text of JSON objects, one after another, apart into their members. */
#pragma once

#include "column/spool.h"

enum json_sort {
    JSON_NULL, /* or the bare NaN that Python writes */
    JSON_TRUTH,
    JSON_NUMBER, /* or a bare Infinity */
    JSON_STRING,
    JSON_NESTED,
};

struct json_text {
    const char *data;
    size_t length;
};

struct json_pair {
    struct json_text key;
    enum json_sort sort;
    struct json_text text; /* a string's characters; anything else as it is written */
    uint64_t object;       /* from 0 */
    uint64_t line;         /* on which that starts, from 1 */
};

typedef bool json_pair_visitor(void *context, const struct json_pair *pair);

/*
 * Visits every member, and counts the objects, each of which may take CURSOR_LOOKAHEAD bytes. The
 * text is UTF-8 without NULs. A visitor that fails fills in the error.
 */
bool json_lines_walk(const struct spool *text, json_pair_visitor *visit, void *context,
                     uint64_t *objects, struct error *error);
