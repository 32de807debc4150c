/*
 * Strict JSON with exact numbers. cJSON carries the structure, but would round the numbers, so in
 * a parsed tree each number is a raw node that holds its digits. A non-empty list of nothing but
 * numbers is one raw node too, "[1,2,3]", which saves a node per element; json_list.h reads it.
 */
#pragma once

#include <cjson/cJSON.h>

#include "base/bytes.h"
#include "codecs/number.h"

/*
 * Refuses what cJSON lets through: trailing text, malformed numbers, escapes and UTF-8, \u0000,
 * repeated keys, and nesting past `max_depth`. A BOM is skipped. Free with cJSON_Delete.
 */
cJSON *json_parse(const char *text, size_t length, unsigned max_depth, struct error *error);

/* The elements of a list, or else the one value, to be parsed one at a time. */
struct json_items {
    bool is_list; /* but not one of numbers */
    size_t count;
    const char *at, *end;
};

/* Checks the whole text as json_parse does, but for repeated keys, and allocates nothing. */
bool json_items_open(struct json_items *items, const char *text, size_t length, unsigned max_depth,
                     struct error *error);
/*
 * To be called `count` times at most. A node takes dozens of times the room of a short value, so
 * here any long list is one raw node: one that has no objects, and over 1,000 values or 64 KiB. A
 * tree of more than `max_nodes` is too large.
 */
cJSON *json_items_next(struct json_items *items, size_t max_nodes, struct error *error);

/*
 * The length of the well-formed number or quoted string that starts at `text`. Otherwise 0, and
 * for a string `fault` says what is wrong with it.
 */
size_t json_number_length(const char *text, const char *end);
size_t json_string_length(const char *text, const char *end, const char **fault);
/* True for the text of one of the three numbers that JSON lacks. */
bool json_special_number(const char *text, size_t length, double *value);

static inline bool json_is_space(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

/* The member of an object, matched by case; NULL if it is absent or null. */
cJSON *json_member(const cJSON *object, const char *name);
bool json_is_number(const cJSON *node);
/* True for both forms of a list. */
bool json_is_list(const cJSON *node);

/* A number node, or one of the strings "NaN", "Infinity" and "-Infinity". */
bool json_number(const cJSON *node, struct number *number, struct error *error);

/* Writing is by appending text; these cover the parts that need care. */
void json_put_node(struct bytes *out, const cJSON *node);
void json_put_text(struct bytes *out, const char *text, size_t length);
/* NULL is written as null. */
void json_put_string(struct bytes *out, const char *text);
void json_put_number(struct bytes *out, enum dtype dtype, union scalar value);
/* {"code", "message"}, with "field" and "count" where the error has them. */
void json_put_error(struct bytes *out, const struct error *error);
