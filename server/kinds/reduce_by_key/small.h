/* Small reduce_by_key jobs, many to a launch. */
#pragma once

#include "engine/job.h"

bool small_fold_batch(struct run *run, struct job **jobs, size_t count);
