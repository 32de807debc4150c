/* A small number for each row, which orders the rows as their keys do. Some may go unused. */
#pragma once

#include "ops/group/group.h"

struct slots {
    struct buffer *of_rows; /* uint32: `lowest` plus each row's slot */
    uint32_t lowest;
    uint64_t count;
};

/*
 * False if there are too many distinct keys, or the run has failed. There must be some rows. The
 * caller releases `of_rows`.
 */
bool slots_number(struct run *run, const struct grouping *grouping,
                  const struct device_table *table, struct slots *slots);
