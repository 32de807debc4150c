/*
 * Packs small jobs end to end, so that one launch serves them all, and deals its results out. A
 * batch is one buffer: a header for each job, if its kernel wants any, and then everyone's rows.
 */
#pragma once

#include "engine/job.h"

struct batch {
    struct run *run;
    size_t header_bytes, row_bytes;
    struct bytes image;
};

struct batch batch_begin(struct run *run, size_t job_count, size_t header_bytes, size_t row_bytes);
void batch_set_header(struct batch *batch, size_t job, const void *header);
/* Where the next rows will lie, counted in rows from the start of the buffer. */
uint32_t batch_next_row(const struct batch *batch);
/* Zeroed room for some rows, until more are added. NULL if the run has failed. */
void *batch_add_rows(struct batch *batch, uint64_t count);
void batch_add_input(struct batch *batch, struct input *input);
/* The same with each element widened to a scalar, for kernels that take any type. */
void batch_add_scalars(struct batch *batch, struct input *input);
struct buffer *batch_send(struct batch *batch);
void batch_free(struct batch *batch);

/* Job i has the rows from starts[i] to starts[i + 1] of a packed column. */
struct batch_layout {
    const uint32_t *starts;
    struct buffer *buffer; /* the same on the device */
};

/*
 * Both take each job's input number `index`, in the order of the descriptor. Their types must
 * agree, and so must whether they have missing values, which the batch key sees to. The column's
 * bounds and words are no job's.
 */
struct batch_layout batch_lay_out(struct run *run, struct job **jobs, size_t count, size_t index);
struct device_column batch_pack(struct run *run, struct job **jobs, size_t count, size_t index);

/* The start of a buffer, in host memory until the run ends. NULL if the run has failed. */
void *batch_fetch(struct run *run, struct buffer *buffer, uint64_t bytes);
/*
 * Gives `counts[i]` rows of a column, from starts[i], to job i's output number `index`, if
 * it has so many. Without `counts`, each gets all its rows.
 */
bool batch_deal(struct run *run, struct job **jobs, size_t count, size_t index,
                const struct device_column *column, const uint32_t *starts, const uint32_t *counts);
