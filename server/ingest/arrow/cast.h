/* Gives a typed file's column the type that dtype.COLUMN names, where no value changes by it. */
#pragma once

#include "codecs/saved_date.h"
#include "column/column_writer.h"

struct cast {
    const char *name; /* the column's */
    struct column_info from, to;
    enum date_order date_order;
};

/* Sets `to`. Refuses a type that could hold none of the values. */
bool cast_choose(struct cast *cast, enum dtype dtype, struct error *error);
/* Always false. `held` says what the column holds. */
bool cast_refuse(const struct cast *cast, const char *held, enum dtype dtype, struct error *error);

/* Each appends one value, or refuses it by its row, which counts from 0. */
bool cast_element(const struct cast *cast, union scalar value, uint64_t row,
                  struct column_writer *writer, struct error *error);
bool cast_text(const struct cast *cast, const char *text, size_t length, uint64_t row,
               struct column_writer *writer, struct error *error);
