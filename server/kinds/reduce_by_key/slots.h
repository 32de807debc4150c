/* Grouping without a sort, for few distinct keys. */
#pragma once

#include "kinds/reduce_by_key/rows.h"

/* A small number for each row, which orders the rows as their keys do. Some may go unused. */
struct slots {
    struct buffer *of_rows; /* uint32: `lowest` plus each row's slot */
    uint32_t lowest;
    uint64_t count;
};

/* False if there are too many distinct keys, or the run has failed. There must be some rows. */
bool slots_number(struct run *run, const struct plan *plan, const struct rows *rows,
                  struct slots *slots);
/* Writes the job's outputs. */
bool slots_fold(struct run *run, struct job *job, const struct rows *rows,
                const struct slots *slots);
