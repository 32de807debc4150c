/*
 * A stable sort on the device, for keys of any type. NaN comes last in both directions and -0
 * equals 0; every key keeps its bits. Digits that the keys' bounds show to be constant cost
 * nothing. Text sorts as its codes, which follow its bytes.
 */
#pragma once

#include "engine/table.h"

/* Orders up to TABLE_MAX_ROWS rows by the first `key_count` columns, which have no `present`. */
struct device_table sort_table(struct run *run, const struct device_table *table, size_t key_count,
                               bool descending);
struct device_column sort_column(struct run *run, const struct device_column *keys);
/* The same order, as a selection. */
struct device_column sort_order(struct run *run, const struct device_column *columns,
                                size_t key_count, bool descending);
