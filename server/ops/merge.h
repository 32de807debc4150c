/* Set operations on two ascending columns of one type, with TABLE_MAX_ROWS together at most. */
#pragma once

#include "engine/table.h"
#include "shared/merge.h"

/* The values that a rule of shared/merge.h keeps, ascending. */
struct device_column merge_columns(struct run *run, const char *name, uint32_t rule,
                                   const struct device_column *a, const struct device_column *b);
/* How often each of `values` is in `side`, as int64. */
struct device_column merge_count_copies(struct run *run, const char *name,
                                        const struct device_column *values,
                                        const struct device_column *side);
