/* The ways in which a job's answer is found. */
#pragma once

#include "kinds/pair_match/block.h"

/* For one who makes blocks of its own. */
struct match_search search_begin(struct match_answer *answer);
/* The answer of one of `parts` equal shares of a job, or NULL if the run has failed. */
struct match_answer *search_part(struct run *run, struct job *job, uint32_t part, uint32_t parts);

/* The rest write the jobs' outputs too. */
bool search_job(struct run *run, struct job *job);

/* Whether a job may join a batch of others of its width and metric. */
bool search_is_small(const struct match *match);
bool search_batch(struct run *run, struct job **jobs, size_t count);

/* Whether it may join others that read the same stored columns in the same way. */
bool search_is_lookup(const struct match *match);
/* Those that take long by themselves keep to batches of their own. */
bool search_is_long_lookup(const struct match *match);
bool search_lookups(struct run *run, struct job **jobs, size_t count);
