#include "column/widening.h"

#include <string.h>

/* Chooses the type for two different ones, given in the order of enum dtype. False if inexact. */
static bool find_common_dtype(const struct column_info *low, const struct column_info *high,
                              enum dtype *dtype)
{
    const int64_t exact = INT64_C(1) << 53;
    if (dtype_is_float(high->dtype)) {
        *dtype = dtype_size(low->dtype) <= 2 ? high->dtype : DTYPE_FLOAT64;
        if (dtype_is_signed(low->dtype))
            return low->min.i >= -exact && low->max.i <= exact;
        return dtype_is_float(low->dtype) || low->max.u <= (uint64_t)exact;
    }
    if (dtype_is_signed(low->dtype) == dtype_is_signed(high->dtype)) {
        *dtype = high->dtype;
        return true;
    }
    *dtype = low->dtype;
    while (*dtype != DTYPE_INT64 && dtype_size(*dtype) <= dtype_size(high->dtype))
        ++*dtype;
    if (high->max.u <= INT64_MAX)
        return true;
    *dtype = DTYPE_UINT64;
    return low->min.i >= 0;
}

bool widening_of_numbers(const struct column_info *a, const struct column_info *b,
                         enum dtype *dtype)
{
    *dtype = a->dtype;
    if (a->dtype == b->dtype)
        return true;
    return a->dtype < b->dtype ? find_common_dtype(a, b, dtype) : find_common_dtype(b, a, dtype);
}

static int64_t time_factor(const struct column_info *from, const struct column_info *to)
{
    if (from->dtype == to->dtype)
        return time_units(to->time_digits - from->time_digits);
    return DAY_SECONDS * time_units(to->time_digits);
}

union scalar widen_value(union scalar value, const struct column_info *from,
                         const struct column_info *to)
{
    if (dtype_is_time(to->dtype))
        value.u *= (uint64_t)time_factor(from, to);
    else if (dtype_is_float(to->dtype) && !dtype_is_float(from->dtype))
        value.f = dtype_is_signed(from->dtype) ? (double)value.i : (double)value.u;
    return value;
}

static bool times_fit(const struct column_info *from, const struct column_info *to)
{
    int64_t factor = time_factor(from, to);
    return from->min.i >= INT64_MIN / factor && from->max.i <= INT64_MAX / factor;
}

static bool meet_as_times(const struct column_info *a, const struct column_info *b,
                          struct column_info *type, struct error *error)
{
    if (!a->time_zone[0] != !b->time_zone[0])
        return error_invalid(error, "", "it has %s time zone, and the new rows %s",
                             a->time_zone[0] ? "a" : "no", b->time_zone[0] ? "one" : "none");
    if (strcmp(a->time_zone, b->time_zone) != 0)
        strcpy(type->time_zone, "UTC");
    type->dtype = MAX(a->dtype, b->dtype);
    type->time_digits = MAX(a->time_digits, b->time_digits);
    if (times_fit(a, type) && times_fit(b, type))
        return true;
    return error_invalid(
        error, "", "some of its times lie further off than a timestamp with %d decimals can hold",
        type->time_digits);
}

static bool refuse_widths(uint32_t old, uint32_t fresh, struct error *error)
{
    if (old == 0)
        return error_invalid(error, "",
                             "it has one dimension, and the new rows are bit codes (2-D)");
    if (fresh == 0)
        return error_invalid(error, "",
                             "it holds bit codes (2-D), and the new rows have one dimension; send "
                             "a single code as an array of 1 by %u",
                             old);
    return error_invalid(error, "", "its rows have %u element%s, and the new ones %u", old,
                         old == 1 ? "" : "s", fresh);
}

static bool holds_bytes_of(enum dtype dtype, const struct column_info *rows)
{
    if (dtype_is_signed(rows->dtype))
        return rows->min.i >= dtype_lowest(dtype).i;
    return rows->max.u <= dtype_highest(dtype).u;
}

/* A column without values has no say: a file cannot show the type of one that is all blank. */
static bool meet(const struct column_info *a, const struct column_info *b, struct column_info *type,
                 struct error *error)
{
    *type = column_type_of(a->rows == 0 && b->rows > 0 ? b : a);
    if (a->rows == 0 || column_has_no_values(b))
        return true;
    if (column_has_no_values(a)) {
        *type = column_type_of(b);
        return true;
    }

    if (a->width != b->width)
        return refuse_widths(a->width, b->width, error);
    type->keeps_blanks |= b->keeps_blanks;
    if (dtype_is_time(a->dtype) && dtype_is_time(b->dtype))
        return meet_as_times(a, b, type, error);
    if (a->dtype == b->dtype)
        return true;
    /* Bit codes would change with their width, but a list in JSON does not say that it is bytes. */
    if (a->width && dtype_size(a->dtype) == 1 && a->dtype != DTYPE_BOOL &&
        holds_bytes_of(a->dtype, b))
        return true;
    bool are_numbers = dtype_is_number(a->dtype) && dtype_is_number(b->dtype) && a->width == 0;
    if (are_numbers && widening_of_numbers(a, b, &type->dtype))
        return true;
    return error_invalid(error, "", "it is %s and the new rows are %s%s", dtype_name(a->dtype),
                         dtype_name(b->dtype),
                         are_numbers ? ", and no one type holds all those values exactly" : "");
}

/* A blank column that meets text is text too. */
static struct column_info seen_beside(const struct column_info *part,
                                      const struct column_info *other)
{
    if (!column_is_blank(part) || other->dtype != DTYPE_TEXT || part->rows == 0 || other->rows == 0)
        return *part;
    return (struct column_info){.dtype = DTYPE_TEXT, .rows = part->rows, .words = 1};
}

uint64_t widening_missing(const struct column_info *part, const struct column_info *whole)
{
    if (column_is_blank(part) && whole->dtype == DTYPE_TEXT)
        return 0;
    return column_has_no_values(part) ? part->rows * MAX(whole->width, 1) : part->missing;
}

static void add_bounds(struct column_info *both, const struct column_info *part, bool is_first)
{
    union scalar min = widen_value(part->min, part, both), max = widen_value(part->max, part, both);
    if (!is_first && dtype_is_lower(both->dtype, min, both->max))
        both->sorted = false;
    if (is_first || dtype_is_lower(both->dtype, min, both->min))
        both->min = min;
    if (is_first || dtype_is_lower(both->dtype, both->max, max))
        both->max = max;
}

static void add_words(struct column_info *both, const struct column_info *part, bool is_first)
{
    struct spelling *all = &both->spelling;
    both->words = (uint32_t)MIN((uint64_t)both->words + part->words, UINT32_MAX);
    both->word_bytes += part->word_bytes;
    all->shortest =
        is_first ? part->spelling.shortest : MIN(all->shortest, part->spelling.shortest);
    all->longest = MAX(all->longest, part->spelling.longest);
    all->alphabet[0] |= part->spelling.alphabet[0];
    all->alphabet[1] |= part->spelling.alphabet[1];
}

bool widening_describe(const struct column_info *earlier, const struct column_info *later,
                       struct column_info *both, struct error *error)
{
    struct column_info parts[] = {seen_beside(earlier, later), seen_beside(later, earlier)};
    if (!meet(&parts[0], &parts[1], both, error))
        return false;
    both->sorted = both->dtype != DTYPE_TEXT && both->width == 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!column_has_no_values(&parts[i])) {
            both->sorted &= parts[i].sorted && both->missing == 0;
            (both->dtype == DTYPE_TEXT ? add_words : add_bounds)(both, &parts[i],
                                                                 column_has_no_values(both));
        }
        both->rows += parts[i].rows;
        both->missing += widening_missing(&parts[i], both);
    }
    return true;
}
