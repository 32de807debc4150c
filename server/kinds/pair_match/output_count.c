/* `count`: how many pairs match. */
#include "engine/output.h"
#include "kinds/pair_match/block.h"
#include "kinds/pair_match/listing.h"
#include "kinds/pair_match/metric.h"

struct count_answer {
    struct match_answer answer;
    uint64_t count;
};

static uint64_t *count_of(struct match_answer *answer)
{
    return &CONTAINER_OF(answer, struct count_answer, answer)->count;
}

static bool check(struct job *job, struct error *error)
{
    output_declare(job, (struct output_form){.name = "count", .is_value = true});
    return metric_require_threshold(job, "count", error) && listing_refuse_ids(job, "count", error);
}

static uint64_t found_bytes(const struct match_query *query)
{
    (void)query;
    return sizeof(uint64_t);
}

static bool take_count(void *answer, const void *count, size_t bytes, struct error *error)
{
    (void)bytes, (void)error;
    *count_of(answer) += *(const uint64_t *)count;
    return true;
}

static enum block_outcome search_block(struct match_answer *answer, struct match_block *block)
{
    return block_collect(block, take_count, answer);
}

static bool add_found(struct match_answer *answer, void *found)
{
    return take_count(answer, found, sizeof(uint64_t), &answer->run->error);
}

static void add_pair(struct match_answer *answer, struct listed_row pair)
{
    (void)pair;
    ++*count_of(answer);
}

static void add_histogram(struct match_answer *answer, const uint64_t *counts, uint32_t length)
{
    const struct match *match = answer->match;
    for (uint32_t distance = match->least; distance < MIN(length, match->most + 1); distance++)
        *count_of(answer) += counts[distance];
}

static bool pack(struct match_answer *answer)
{
    return output_partial(answer->run, answer->job, count_of(answer), sizeof(uint64_t));
}

static bool merge(struct match_answer *answer, struct partial partial)
{
    return take_count(answer, partial.data, partial.length, &answer->run->error);
}

static bool write_count(struct match_answer *answer)
{
    return output_count(answer->run, answer->job, "count", *count_of(answer));
}

const struct match_output count_output = {
    .check = check,
    .goal = GOAL_COUNT,
    .found_bytes = found_bytes,
    .answer_size = sizeof(struct count_answer),
    .search_block = search_block,
    .add_found = add_found,
    .add_pair = add_pair,
    .add_histogram = add_histogram,
    .pack = pack,
    .merge = merge,
    .write = write_count,
};
