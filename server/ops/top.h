/*
 * Finds the order of some rows by their keys, and which are the first so many, in all or for each
 * combination of some other keys. The rows may come in slices; only those that lead so far are
 * kept. The order is stable, and has missing values last in either direction.
 */
#pragma once

#include "ops/key_packing.h"

#define TOP_NO_LIMIT UINT64_MAX

/* Start with the first three members. */
struct top {
    struct key_packing order, per;
    uint64_t limit;

    /* The words of `order`, those of `per`, and the rows' numbers. */
    struct device_column columns[2 * PACKING_MAX_DIGITS + 1];
};

/* What it needs of the device for each row of a slice, beside the keys. */
uint64_t top_row_bytes(const struct top *top);
/*
 * Takes the selected rows of a slice that starts at row `first`, as project_rows understands a
 * selection, with their keys for `order` and for `per`.
 */
void top_feed(struct run *run, struct top *top, const struct device_column *selection,
              uint64_t first, const struct device_column *order, const struct device_column *per);
/* A selection of the rows that lead, in order. */
struct device_column top_finish(struct run *run, struct top *top);
