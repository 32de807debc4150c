/* What one cell of delimited text can mean. */
#pragma once

#include "codecs/delimited.h"
#include "codecs/number.h"

/* A decimal mark. The other of the two may then separate thousands. */
enum mark {
    MARK_POINT,
    MARK_COMMA,
    MARK_COUNT
};

struct cell_number {
    struct number number;
    bool rounded;   /* an integer too long for any type */
    char separator; /* the first byte of what separates its thousands, or NUL */
};

/* Drops the spaces that quotes kept, as is right for a number. */
struct cell cell_trim(struct cell cell);
/* NA, NaN, null and their like, each of which is short and ends in a letter. */
bool cell_is_marker(const struct cell *cell);

static inline bool cell_is_missing(const struct cell *cell)
{
    if (cell->length == 0)
        return true;
    return cell->length <= 4 && cell->text[cell->length - 1] > '9' && cell_is_marker(cell);
}

/* Sixteen hex digits or more. */
bool cell_is_hex_code(const struct cell *cell);
bool cell_has_leading_zero(const struct cell *cell);

bool cell_scan_number(const struct cell *cell, enum mark mark, struct cell_number *scanned);
/* Under either mark. */
bool cell_is_number(const struct cell *cell);
/* False unless the type holds the cell's number, exactly if it is an integer type. */
bool cell_convert(const struct cell *cell, enum mark mark, enum dtype dtype, union scalar *value);
