/* Which new column goes under which old one, and what to tell a user whose rows do not fit. */
#pragma once

#include "store/arrays.h"

struct append_match {
    const struct array_column *old;
    const struct column *fresh;
    struct column_info both; /* as widening_describe gives it */
};

/* Fills in a match for each of the old columns, in their order. They must start as {0}. */
bool append_match_columns(const struct array *old, const struct new_array *rows,
                          const struct column_folder *folder, struct append_match *matches,
                          struct error *error);
