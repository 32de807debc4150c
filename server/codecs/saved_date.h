/* Dates and times as spreadsheets save them, such as 31/12/2024, 31-Dec-24 or 12/31/24 1:05 PM. */
#pragma once

#include "codecs/moment.h"

/* How to read a date that is all numbers and ends with its year. */
enum date_order {
    DATE_ORDER_NONE, /* read ISO 8601 alone */
    DATE_DAY_FIRST,
    DATE_MONTH_FIRST,
};

/* Reads ISO 8601 too. A year of two digits is from 1969 to 2068. */
bool saved_date_parse(const char *text, size_t length, enum date_order order,
                      struct moment *moment);
/*
 * The order that a text proves, by being a date in that alone. If it is a different date in each,
 * there is none, and `is_ambiguous` is set.
 */
enum date_order saved_date_find_order(const char *text, size_t length, bool *is_ambiguous);
/*
 * Whether it may be ISO 8601 without its century, as 24-12-31 is. That is read with its year last.
 */
bool saved_date_may_lack_century(const char *text, size_t length);
/* Always false. Tells, after the refusal of a text, what the order has to do with that. */
bool saved_date_advise(enum date_order order, struct error *error);
