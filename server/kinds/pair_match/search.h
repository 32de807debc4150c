/* The two ways in which a job's answer is found. */
#pragma once

#include "kinds/pair_match/answer.h"

/* The answer of one of `parts` equal shares of a job, or NULL if the run has failed. */
struct match_answer *search_part(struct run *run, struct job *job, uint32_t part, uint32_t parts);

/* Whether a job may join a batch of others as wide, whose outputs search_batch writes. */
bool search_is_small(const struct match *match);
bool search_batch(struct run *run, struct job **jobs, size_t count);
