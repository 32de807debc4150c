/* The sort of one key column, which sort.h builds on. */
#pragma once

#include "engine/table.h"

struct radix_sort {
    const struct device_column *keys;
    bool descending;
    /* What moves with each key: nothing, an element of `payload`, or else its row as a uint32. */
    const struct device_column *payload;
    bool numbers_rows;
};

/* The keys, and then the payload if there is one. */
struct device_table radix_sort(struct run *run, struct radix_sort sort);
