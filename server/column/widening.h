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

static inline bool column_types_agree(const struct column_info *a, const struct column_info *b)
{
    return a->dtype == b->dtype && a->time_digits == b->time_digits;
}

/* An element of one column, in the type of another that holds it. */
union scalar widen_value(union scalar value, const struct column_info *from,
                         const struct column_info *to);
