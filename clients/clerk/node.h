/* Reading the daemon's JSON. A path is names with dots between, as in "device.name". */
#pragma once

#include "codecs/json.h"

enum {
    NODE_MAX_DEPTH = 256
};

/* NULL if it is absent or null. */
const cJSON *node_at(const cJSON *object, const char *path);
/* A string's text or a number's digits; "" for anything else. */
const char *node_text(const cJSON *object, const char *path);
bool node_is(const cJSON *object, const char *path, const char *text);
/* The item of a list that has this "name", or NULL. */
const cJSON *node_named(const cJSON *list, const char *name);

/* Appends any value for people to read: text without quotes or control characters. */
void node_put(struct bytes *out, const cJSON *node);
/* Prints a value as one line of JSON. */
void node_print(const cJSON *node);
