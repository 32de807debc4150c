/* Every kind of job. Each has one file or one folder here, and one row in kinds.c. */
#pragma once

#include "codecs/json.h"
#include "engine/kind.h"

enum {
    KINDS_MAX = 32
};

/* Ends with NULL. */
extern const struct kind *const kinds[];

const struct kind *kind_find(const char *name);
/* Refuses a request that is no object, or whose kind is missing or unknown. */
const struct kind *kind_of_request(const cJSON *request, struct error *error);
