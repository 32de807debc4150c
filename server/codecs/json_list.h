/* Columns from JSON lists. */
#pragma once

#include "codecs/json.h"
#include "codecs/saved_date.h"
#include "column/spool.h"

/*
 * Reads a list of numbers, of strings, or of equal-length lists of integers (a 2-D array). With
 * `dtype` NULL, integers are int64 (uint64 if they need it), other numbers float64, strings text,
 * and 2-D arrays uint64. With one, null is a missing value, true and false are bools, and dates and
 * timestamps ISO 8601. `folder` is as for column_writer_open.
 */
bool json_list_read(const cJSON *list, const enum dtype *dtype, struct column_folder *folder,
                    struct column *column, struct error *error);
/* The same for a list's text, of any length, whose dates may be spelled as `date_order` allows. */
bool json_list_read_spool(const struct spool *spool, const enum dtype *dtype,
                          enum date_order date_order, struct column_folder *folder,
                          struct column *column, struct error *error);
