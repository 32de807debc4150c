/* "Did you mean": the name that a mistyped one is closest to. */
#pragma once

#include <stddef.h>

/* By edits, whatever the case of ASCII letters. NULL only if there are no names. */
const char *nearest_name(const char *wanted, const char *const *names, size_t count);
