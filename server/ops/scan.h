/* Running folds of a column that comes in slices. Slicing never changes a bit of them. */
#pragma once

#include "ops/fold.h"

struct running_fold {
    struct fold_pass pass;
    bool exclusive, continued;
    struct fold_report report; /* with the exact fold that the last slice left */
};

/* `fold` must outlast the scan, and `start` comes before the first value. */
struct running_fold scan_begin(struct run *run, const struct fold *fold, union scalar start,
                               bool exclusive);
/* The slices must be cut as fold_slicing says for the tiling of the scan's pass. */
struct device_column scan_next(struct run *run, struct running_fold *scan,
                               const struct device_column *values);
