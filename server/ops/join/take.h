/* A join's columns. Their missing values follow SQL, so a blank that stands for one becomes one. */
#pragma once

#include "ops/join/index.h"

/* Whether a text has "" for a word, and that stands for a missing value. Its code is then 0. */
bool join_has_missing_blanks(const struct column_info *info, const struct dictionary *words);

/*
 * As gather_column. A selection without a buffer is every row. One that `has_gaps` may hold
 * JOIN_NONE, which gives a missing value.
 */
struct device_column join_take(struct run *run, const struct device_column *column,
                               const struct device_column *selection, bool has_gaps);
/* Nothing but missing values. */
struct device_column join_gaps(struct run *run, enum dtype dtype, uint64_t rows);

/* Numbers or times, in a type that holds them all. */
struct device_column join_widen(struct run *run, const struct device_column *column,
                                const struct column_info *type);
/* Text, with the code that `codes` has for each of its own. */
struct device_column join_recode(struct run *run, const struct device_column *column,
                                 const struct device_column *codes);
/*
 * Text, once its dictionary has gained words. `insertions` has for each of those, in order, the old
 * code that it comes before.
 */
struct device_column join_make_room(struct run *run, const struct device_column *column,
                                    const struct device_column *insertions);
