/*
 * A job that has been checked and is yet to be stored. It keeps only what the writer needs, so that
 * a list of jobs takes little more memory than its text.
 */
#pragma once

#include "engine/job.h"
#include "store/jobs.h"

/* Start from {0}. */
struct candidate {
    struct new_job row; /* it owns the strings */
    bool has_long_lists;
    bool names_arrays; /* which may have gone by the time that the writer gets to it */
    size_t input_count;
    size_t
        weight; /* in arrays. A long name makes one count as several, since it is stored as a key */
    struct held_input *inputs;
};

/*
 * Copies `row`, with the job's request, and takes the long lists out of both the job and its
 * request. Needs candidate_free, whatever the outcome.
 */
bool candidate_make(struct candidate *candidate, const struct new_job *row, struct job *job,
                    struct error *error);
/* Follows the rules of write.apply. */
bool candidate_insert(const struct candidate *candidate, struct db *db, int64_t *id,
                      struct error *error);
/* For one that has not been stored. */
void candidate_remove_files(const struct candidate *candidate, const struct column_folder *folder);
void candidate_free(struct candidate *candidate);
