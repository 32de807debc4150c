/* Columns from JSON lists. */
#pragma once

#include "formats/column.h"
#include "formats/json.h"

/*
 * Reads a list of numbers, of strings, or of equal-length lists of integers (a 2-D array). With
 * `dtype` NULL, integers are int64 (uint64 if they need it), other numbers float64, strings text.
 * `folder` is as for column_writer_open.
 */
bool json_list_read(const cJSON *list, const enum dtype *dtype, struct column_folder *folder,
                    struct column *column, struct error *error);
