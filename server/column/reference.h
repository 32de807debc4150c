/* How users name an array: NAME, arr_5 or job_17, and then perhaps :COLUMN. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* Whether the text is `prefix` and then digits. Too many of them read as INT64_MAX. */
bool reference_parse_id(const char *text, size_t length, const char *prefix, int64_t *id);
/* Refuses a name that a reference could not hold, or that would be taken for an id. */
bool reference_check_name(const char *name, struct error *error);
