/*
 * set_op, in four parts: set_op.c plans a job, small.c runs batches, walk.c combines two inputs, or
 * a slice of each, on the device, and slices.c cuts sorted inputs that do not fit.
 */
#pragma once

#include "engine/output.h"

/* As in kernels/lib/set_rule.cl. */
enum set_rule {
    RULE_ONLY_A = 1,
    RULE_ONLY_B = 2,
    RULE_BOTH = 4,
    RULE_REPEATS = 8
};

enum {
    SET_SMALL_ROWS = 512 /* in a and b together */
};

struct set_plan {
    struct input *sides[2];
    uint32_t rule;
    bool counts;
    enum dtype dtype; /* of the result, and of both sides when they meet */
    bool inexact;     /* one side may have values that this type lacks */

    /* Filled by set_open. */
    struct output *values, *copies[2];
    struct dictionary words; /* of both sides */
    uint32_t *codes[2];      /* each side's codes in `words` */
};

struct set_slice {
    uint64_t first[2], rows[2];
};

/* Opens the outputs, and merges the dictionaries. */
bool set_open(struct run *run, struct job *job);
/* Fails the run for a value of one side that must come out, but does not fit the result's type. */
bool set_overflow(struct run *run, const struct set_plan *plan, unsigned side);

/* The rows of both sides together that set_walk has room for. */
uint64_t set_rows_that_fit(const struct run *run, const struct set_plan *plan);
/* Appends a slice's results. No value may have copies both inside the slice and outside it. */
bool set_walk(struct run *run, const struct set_plan *plan, struct set_slice slice);
bool set_walk_in_slices(struct run *run, const struct set_plan *plan);

bool set_run_batch(struct run *run, struct job **jobs, size_t count);
