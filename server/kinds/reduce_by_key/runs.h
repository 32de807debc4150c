/* Folding runs of neighbouring keys. Both functions write the job's outputs. */
#pragma once

#include "kinds/reduce_by_key/rows.h"

/* Reads the job's own inputs, in slices if they are long or memory is short. */
bool runs_fold_inputs(struct run *run, struct job *job);
bool runs_fold_rows(struct run *run, struct job *job, const struct rows *rows, double progress);
