/* Takes inputs through the device a slice at a time, as large as its memory allows. */
#pragma once

#include "engine/input.h"

/* What some work needs of the device's memory, at its peak. */
struct footprint {
    uint64_t row_bytes;   /* for each row, the inputs' own included */
    uint64_t widest;      /* for each row, in any one buffer */
    uint64_t fixed_bytes; /* whatever the rows, beyond some small buffers */
};

/* At least 1: a device that cannot hold even that says so when it is tried. */
uint64_t slicer_rows_that_fit(const struct run *run, struct footprint footprint);

struct slicing {
    struct input *const *inputs; /* as for inputs_load */
    size_t input_count;
    uint64_t start; /* the rows before this one are left out */
    uint64_t rows;  /* in each of them, or up to which it goes */
    struct footprint footprint;
    uint64_t most_rows;  /* in a slice, if it should be fewer than fit; else 0 */
    uint64_t block_rows; /* if each slice but the last must be whole blocks; else 0 */
};

struct slicer {
    /* The current slice. The slicer releases whatever is left of it. */
    struct device_table slice;
    uint64_t first, end;

    /* Private. */
    struct slicing slicing;
    uint64_t step;
    struct stage stage;
};

struct slicer slicer_begin(struct run *run, struct slicing slicing);
/*
 * Loads the next slice, after a checkpoint, and makes it the run's stage. False when there is none
 * or the run has failed.
 */
bool slicer_next(struct run *run, struct slicer *slicer);

static inline bool slicer_is_at_last(const struct slicer *slicer)
{
    return slicer->end == slicer->slicing.rows;
}
