/*
 * set_op, in four parts: set_op.c plans a job, small.c runs batches, slices.c cuts sorted inputs
 * that do not fit the device, and combine.c combines two inputs, or a slice of each, there.
 */
#pragma once

#include "engine/output.h"
#include "shared/merge.h"

enum {
    SET_SMALL_ROWS = 512 /* in a and b together */
};

struct set_plan {
    struct input *sides[2];
    uint32_t rule;
    bool counts;
    enum dtype dtype;    /* of the result, and of both sides when they meet */
    bool inexact;        /* one side may have values that this type lacks */
    struct input *model; /* the side whose type it is, unless it is a number */
    int64_t scales[2];   /* what brings each side's timestamps to that unit; else 1 */

    /* Filled by set_merge_words. */
    struct dictionary words; /* of both sides */
    uint32_t *codes[2];      /* each side's codes in `words` */
};

struct set_slice {
    uint64_t first[2], rows[2];
};

/* The output that counts a side's copies. */
static inline const char *set_copies_name(unsigned side)
{
    return side ? "count_b" : "count_a";
}

/* Gives a result of text its dictionary. */
bool set_merge_words(struct run *run, struct job *job);
/* Fails the run for a value of one side that must come out, but does not fit the result's type. */
bool set_overflow(struct run *run, const struct set_plan *plan, unsigned side);
/* The rows of both sides together that set_combine has room for. */
uint64_t set_rows_that_fit(const struct run *run, const struct set_plan *plan);
/* Outputs a slice's results. No value may have copies both inside the slice and outside it. */
bool set_combine(struct run *run, struct job *job, struct set_slice slice);

bool set_combine_in_slices(struct run *run, struct job *job);
bool set_run_batch(struct run *run, struct job **jobs, size_t count);
