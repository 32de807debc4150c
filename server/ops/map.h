/* A new value for each row of a column. */
#pragma once

#include "engine/table.h"

/* Its numbers in another type. Those that do not fit become anything. */
struct device_column map_convert(struct run *run, const struct device_column *column,
                                 enum dtype dtype);
/* Its 64-bit integers times a factor, which must not overflow. */
struct device_column map_scale(struct run *run, const struct device_column *column, int64_t factor);
/* A text in other words: `codes` has the new code of each of its own. */
struct device_column map_recode(struct run *run, const struct device_column *column,
                                const uint32_t *codes, const struct dictionary *words);
/* A selection's rows as int64, counted from `first`. */
struct device_column map_positions(struct run *run, const char *name,
                                   const struct device_column *selection, uint64_t first);
