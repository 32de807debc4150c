/* The worker's side of output.h: collects what one computation of a job produces. */
#pragma once

#include "engine/output.h"

enum {
    RESULTS_INLINE_ELEMENTS = 1000
};

struct output {
    struct output *next;
    struct results *results;
    char *name;
    struct bytes json;    /* a plain value; empty for an array */
    struct column column; /* an array, once finished */

    const struct dictionary *dictionary;
    enum dtype dtype;
    uint32_t width;
    struct column_writer *writer;
    struct XXH3_state_s *digest;
    uint64_t rows;
    uint64_t ticket; /* for its copy on the device */
};

struct results {
    struct column_folder *folder; /* NULL to keep nothing but the digest */
    bool wants_digest;
    struct output *outputs;
    uint64_t digest;
};

/* Finishes and syncs the arrays. Call it before the run ends; a failure is the job's. */
bool results_finish(struct run *run, struct job *job);
/* Appends the `result` object of the job's record. */
bool results_print(const struct results *results, int64_t job_id, struct bytes *out,
                   struct error *error);
/* Unless they are `kept`, the arrays' files go too. */
void results_free(struct results *results, struct device *device, bool kept);

/* Appends the members "dtype" and "shape", as every description of an array has them. */
void results_print_shape(struct bytes *out, const struct column_info *info);
