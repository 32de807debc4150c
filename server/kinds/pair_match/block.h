/* The search of a block: an area whose codes fit the device. */
#pragma once

#include "device/transfer.h"
#include "kinds/pair_match/answer.h"
#include "kinds/pair_match/codes.h"

/* What the blocks of one part share. */
struct match_search {
    struct run *run;
    const struct match *match;
    struct match_answer *answer;
    struct program *program;
    uint64_t most_codes;  /* in a block */
    uint64_t spare_bytes; /* of the device's memory, beside the largest block */

    struct stage stage; /* of the whole search; the run's is that of the current block */
    double pairs, pairs_done;
};

struct match_block {
    struct match_search *search;
    struct area area;
    double done;               /* from 0 to 1 */
    struct device_column a, b; /* the codes of the rows and of the columns, which may be the same */
    struct buffer *a_weights, *b_weights; /* how many bits each has set, for all_pairs on a GPU */
    struct match_query asked;
    struct buffer *query, *found; /* the first is `asked`, on the device */
};

/*
 * Searches a block into its `found`, which the caller releases, with room to list `capacity` pairs.
 * It starts from zeros, unless the caller has made it. The transform leaves no `found`, and adds to
 * the answer itself.
 */
bool block_search(struct match_block *block, uint64_t capacity);
/* The same for an output that lists no pairs: `sink` gets all of `found`, a piece at a time. */
enum block_outcome block_collect(struct match_block *block, transfer_sink *sink, void *context);

/* Some codes of one side, as rows of words. */
struct device_column load_codes(const struct match_block *block, const struct codes *codes,
                                uint32_t first, uint32_t count);
/* Room for such rows. */
struct device_column load_alloc(struct run *run, const struct match *match, uint32_t count);
