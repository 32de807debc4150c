/*
 * A stable sort on the device, for keys of any type. NaN comes last in both directions and -0
 * equals 0; every key keeps its bits. Digits that the keys' bounds show to be constant cost
 * nothing.
 */
#pragma once

#include "column/column.h"
#include "device/run.h"

#define RADIX_SORT_MAX_ROWS UINT64_C(0xFFFF0000)

struct radix_sort {
    struct buffer *keys;
    uint64_t rows;
    /* Only dtype, min, max and missing are read, so a column's info serves for any of its rows. */
    const struct column_info *info;
    bool descending;

    /* What moves with each key: nothing, an element of `payload`, or else its row as a uint32. */
    struct buffer *payload;
    size_t payload_size; /* 1, 2, 4 or 8, with `payload` */
    bool number_rows;

    /* A long sort has checkpoints, at which the job's progress goes from one to the other. */
    double progress_before, progress_after;
};

/* New buffers, which are the caller's to change or release. The inputs stay as they were. */
struct sorted {
    struct buffer *keys;
    struct buffer *payload;
};

/* Check run_ok before relying on the result. */
struct sorted radix_sort(struct run *run, const struct radix_sort *sort);
