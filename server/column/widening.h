/* The type in which the rows of two columns meet, with no value changed. */
#pragma once

#include "column/column.h"

/* For two types of number. False if float64, the answer then, would round some of their values. */
bool widening_of_numbers(const struct column_info *a, const struct column_info *b,
                         enum dtype *dtype);

/*
 * Describes the rows of `earlier` and then those of `later`, as one column without an image. Of
 * text, the words are upper bounds and the order is not known. The error says why they cannot meet.
 */
bool widening_describe(const struct column_info *earlier, const struct column_info *later,
                       struct column_info *both, struct error *error);

static inline bool column_has_no_values(const struct column_info *info)
{
    return info->missing == column_elements(info);
}

/* All its cells in delimited text were empty. That is "" beside text, and else a missing value. */
static inline bool column_is_blank(const struct column_info *info)
{
    return info->dtype == DTYPE_FLOAT64 && info->keeps_blanks && column_has_no_values(info);
}

static inline bool column_types_agree(const struct column_info *a, const struct column_info *b)
{
    return a->dtype == b->dtype && a->width == b->width && a->time_digits == b->time_digits;
}

/* How many elements of a part are missing, in the type of the whole. */
uint64_t widening_missing(const struct column_info *part, const struct column_info *whole);

/* An element of one column, in the type of another that holds it. */
union scalar widen_value(union scalar value, const struct column_info *from,
                         const struct column_info *to);
