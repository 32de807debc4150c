/* A feed's rows where a condition holds, and the values of expressions in some of its rows. */
#pragma once

#include "ops/feed.h"

enum {
    PROJECT_MAX_COMPUTED = 32 /* outputs that are more than one variable */
};

/* Whoever is given the outputs, one at a time. It releases them. */
struct column_taker {
    void (*take)(struct run *run, struct column_taker *taker, size_t output,
                 struct device_column column);
};

struct projector {
    /* The condition, which may be NULL, and then the outputs. */
    struct formulas formulas;
    struct row_program program; /* unless there is nothing to compute */
};

struct projector project_begin(struct run *run, const struct feed *feed, struct formulas formulas);
/* For feed_begin. */
uint64_t project_row_bytes(const struct projector *projector);
uint64_t project_quick_rows(const struct run *run, const struct projector *projector);

/* A selection of the slice's rows that the condition keeps. Without one, it has no buffer. */
struct device_column project_keep(struct run *run, const struct projector *projector,
                                  const struct feed *slice);
/*
 * Gives the taker the outputs that are `wanted`, or all if that is NULL, for the selected rows of a
 * feed or a slice. A selection without a buffer stands for a slice's first so many rows. Outputs
 * that are one variable come first.
 */
bool project_rows(struct run *run, const struct projector *projector, const struct feed *feed,
                  const struct device_column *selection, const bool *wanted,
                  struct column_taker *taker);
