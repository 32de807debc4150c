/* The three ways to search a block, which all give the same answer, and the choice among them. */
#pragma once

#include "kinds/pair_match/forms.h"
#include "kinds/pair_match/launch.h"

extern const char *const match_algorithm_names[];

/* The bits that are not the same in all codes. */
struct varying_bits {
    uint32_t count;
    uint32_t mask[MATCH_MAX_WORDS];
};

/* Each leaves its matches in the block's `found`. */
bool all_pairs_run(struct match_block *block);
bool multi_index_run(struct match_block *block, const struct varying_bits *varying);

/* The steps of all_pairs_run, for one who compares a block's parts in turn. */
void all_pairs_begin(struct match_block *block);
bool all_pairs_compare(struct match_block *part);
void all_pairs_end(struct match_block *block);

/* Of the pairs in a block: how many pieces they agree on, on average, as misses and as matches. */
struct agreement {
    double misses, matches;
    double density; /* the share of them that match */
    double crowd;   /* the share of the columns in the bucket of a typical pair that agrees */
};
uint32_t multi_index_pieces(const struct match *match, uint32_t varying_bits);
bool multi_index_fits(const struct match_block *block);
struct agreement multi_index_sample(struct match_block *block, const struct varying_bits *varying);

/* These also take a block that is too large, and so has no codes, and read them in slices. */
bool transform_survey(struct match_block *block, struct varying_bits *varying);
bool transform_fits(const struct match_block *block, uint32_t varying_bits);
bool transform_run(struct match_block *block, const struct varying_bits *varying);
/* How many entries of its tables all its passes visit. */
double transform_entries(uint32_t varying_bits, bool same);

/* Fills `varying` unless it picks all_pairs. A block without codes gets transform or all_pairs. */
enum algorithm choose_algorithm(struct match_block *block, struct varying_bits *varying);
/* For job->split_ms. Each part would repeat a transform or an index, so only all_pairs has one. */
double choose_split_ms(const struct match *match);
