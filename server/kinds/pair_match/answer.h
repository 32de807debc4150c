/*
 * All that is particular to one `output`, and the answer that it builds up in host memory. An
 * answer comes out the same however the job is cut into parts and blocks. Whatever in it grows with
 * the job lies in scratch.h.
 */
#pragma once

#include "kinds/pair_match/match.h"

/* The first member of each output's own structure, which is otherwise zeroed. */
struct match_answer {
    struct run *run;
    struct job *job;
    const struct match *match;
    uint32_t first_row, rows; /* those of its part */
};

struct match_block;

enum block_outcome {
    BLOCK_FAILED,
    BLOCK_DONE,
    BLOCK_CROWDED /* its matches are too many for the device, and none was added */
};

/* Those that return bool return run_ok. */
struct match_output {
    /* Declares the job's outputs, and refuses the fields that this has no meaning for. */
    bool (*check)(struct job *job, struct error *error);

    /* On the device. */
    enum match_goal goal;
    bool compares_both_ways; /* among the same codes, it needs (j, i) as well as (i, j) */
    bool takes_every_pair;   /* so that sifting them first is no use */
    uint64_t (*found_bytes)(const struct match_query *query);
    uint64_t (*extra_row_bytes)(const struct match *match);        /* optional */
    bool (*can_span)(const struct match *match, struct area area); /* optional */

    /* On the host. */
    size_t answer_size;
    bool (*begin)(struct match_answer *answer);   /* optional */
    void (*release)(struct match_answer *answer); /* optional; also after a failure */

    /* An answer grows by blocks, or by the `found` of a whole small job, which it may reorder. */
    enum block_outcome (*search_block)(struct match_answer *answer, struct match_block *block);
    bool (*add_found)(struct match_answer *answer, void *found); /* optional */
    /* Optional. Takes one match, and so lets a contest serve it. */
    void (*add_pair)(struct match_answer *answer, struct listed_row pair);
    /* Optional. Takes the number of pairs at each distance, and so lets the transform serve it. */
    void (*add_histogram)(struct match_answer *answer, const uint64_t *counts, uint32_t length);

    /* `merge` takes what each part's `pack` gave to output_partial, in order. */
    bool (*pack)(struct match_answer *answer);
    bool (*merge)(struct match_answer *answer, struct partial partial);
    /* Fills the job's outputs, or fails the job alone. */
    bool (*write)(struct match_answer *answer);
};

/*
 * An empty answer for some of the job's rows. NULL if the run has failed; answer_free takes that.
 */
struct match_answer *answer_begin(struct run *run, struct job *job, uint32_t first_row,
                                  uint32_t rows);
void answer_free(struct match_answer *answer);
