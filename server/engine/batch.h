/* Packs the inputs of small jobs end to end, so that one launch serves them all. */
#pragma once

#include "engine/job.h"

struct packed {
    struct buffer *elements;
    struct buffer *offsets; /* `starts`, on the device */
    const uint32_t *starts; /* job i has rows starts[i] to starts[i + 1] */
    uint32_t rows;
};

/*
 * Packs each job's input number `index` of a field. Their rows must be of one size, which the
 * batch key sees to. Check run_ok before reading the result.
 */
struct packed batch_pack(struct run *run, struct job **jobs, size_t count, const char *param,
                         size_t index);
