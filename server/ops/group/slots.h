/* Grouping without a sort, for few distinct keys. */
#pragma once

#include "ops/group/group.h"

/*
 * Gives the keys, ascending, and then the aggregates of a table that has some rows. False if there
 * are too many distinct keys, or the run has failed.
 */
bool group_in_slots(struct run *run, const struct grouping *grouping,
                    const struct device_table *table, struct device_table *groups);
