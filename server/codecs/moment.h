/* Dates and timestamps, to and from ISO 8601, exactly. docs/format.md says how they are held. */
#pragma once

#include "column/column.h"

enum {
    MOMENT_TEXT_SIZE = 56
};

/* What one text says. */
struct moment {
    int64_t seconds; /* since 1970-01-01; in UTC if it has a zone */
    uint32_t nanoseconds;
    bool has_time, has_zone;
    int32_t offset_minutes;
};

/*
 * Reads all of YYYY-MM-DD, and then perhaps T or a space, HH:MM, :SS, a fraction and a zone. A year
 * may have a sign and more digits. False for anything else, and for a fraction below nanoseconds.
 */
bool moment_parse(const char *text, size_t length, struct moment *moment);
/* As an element of a date or timestamp column. False unless that holds it exactly. */
bool moment_convert(struct moment moment, const struct column_info *type, union scalar *value);
/* An element of a date or timestamp column. Returns the length. */
size_t moment_format(const struct column_info *type, int64_t value, char text[MOMENT_TEXT_SIZE]);

/*
 * Widens a timestamp column's type, which starts from its dtype alone, to hold one more moment.
 * False if some have a zone and others none, as then nobody can say which is earlier.
 */
bool moment_widen_type(struct column_info *type, struct moment moment, bool is_first);
