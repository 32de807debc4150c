/* `pairs`: every match, ordered by i and then j. */
#include <inttypes.h>

#include "engine/output.h"
#include "kinds/pair_match/keys.h"
#include "kinds/pair_match/listing.h"
#include "kinds/pair_match/metric.h"
#include "kinds/pair_match/pair_list.h"

struct pairs_answer {
    struct match_answer answer;
    uint64_t count, max_pairs;
    struct pair_list list; /* empty, once the count is over max_pairs */
};

static struct pairs_answer *pairs_of(struct match_answer *answer)
{
    return CONTAINER_OF(answer, struct pairs_answer, answer);
}

static bool next_row(struct match_answer *answer, uint64_t index, struct listed_row *row)
{
    (void)index;
    return pair_list_next(&pairs_of(answer)->list, row);
}

static const struct listing_form form = {.i = "i", .j = "j", .next_row = next_row};

static bool check(struct job *job, struct error *error)
{
    output_declare(job, (struct output_form){.name = "count", .is_value = true});
    listing_declare(job, &form);
    return metric_require_threshold(job, "pairs", error);
}

static bool begin(struct match_answer *answer)
{
    struct pairs_answer *pairs = pairs_of(answer);
    pairs->max_pairs = job_count(answer->job, "max_pairs");
    pairs->list.pairs.folder = answer->job->destination.folder;
    return true;
}

static void release(struct match_answer *answer)
{
    pair_list_clear(&pairs_of(answer)->list);
}

/* Counts more pairs, and makes room for them. False if they are not to be listed. */
static bool admit(struct pairs_answer *pairs, uint64_t count)
{
    pairs->count += count;
    if (pairs->count > pairs->max_pairs) {
        release(&pairs->answer);
        return false;
    }
    return pair_list_reserve(&pairs->list, count, &pairs->answer.run->error);
}

static void list_admitted(void *answer, struct listed_row pair)
{
    struct pairs_answer *pairs = pairs_of(answer);
    pair_list_add(&pairs->list, pair, &pairs->answer.run->error);
}

static void add_pair(struct match_answer *answer, struct listed_row pair)
{
    if (admit(pairs_of(answer), 1))
        list_admitted(answer, pair);
}

static enum block_outcome search_block(struct match_answer *answer, struct match_block *block)
{
    struct run *run = answer->run;
    struct pairs_answer *pairs = pairs_of(answer);
    uint64_t allowed = pairs->max_pairs - MIN(pairs->count, pairs->max_pairs);
    uint64_t wanted = MIN(allowed, area_pairs(answer->match, block->area));
    uint64_t capacity = MIN(wanted, keys_room(block->search));
    uint64_t count = keys_search(block, capacity);

    bool is_crowded = count > capacity && count <= allowed;
    if (run_ok(run) && !is_crowded && admit(pairs, count))
        keys_take_block(block, count, (struct pair_taker){list_admitted, answer});
    run_release(run, block->found);
    if (!run_ok(run))
        return BLOCK_FAILED;
    return is_crowded ? BLOCK_CROWDED : BLOCK_DONE;
}

static bool add_found(struct match_answer *answer, void *found)
{
    uint64_t *words = found;
    if (admit(pairs_of(answer), words[0]))
        keys_take(answer->match, area_whole(answer->match), words + 1, words[0],
                  (struct pair_taker){list_admitted, answer});
    return run_ok(answer->run);
}

/* The count, and then those that are listed. */
static bool pack(struct match_answer *answer)
{
    struct pairs_answer *pairs = pairs_of(answer);
    output_partial(answer->run, answer->job, &pairs->count, sizeof pairs->count);
    return pair_list_pack(&pairs->list, answer);
}

static bool merge(struct match_answer *answer, struct partial partial)
{
    struct pairs_answer *pairs = pairs_of(answer);
    const uint64_t *count = partial.data;
    if (admit(pairs, *count))
        pair_list_merge(&pairs->list, (struct partial){count + 1, partial.length - sizeof *count},
                        &answer->run->error);
    return run_ok(answer->run);
}

static bool write_pairs(struct match_answer *answer)
{
    struct pairs_answer *pairs = pairs_of(answer);
    struct error *refusal = &answer->job->error;
    if (pairs->count > pairs->max_pairs) {
        error_fill(refusal, ERROR_TOO_MANY_PAIRS, "max_pairs",
                   "%" PRIu64 " pairs match, and max_pairs is %" PRIu64
                   "; raise it, %s, or ask for top, groups or nearest",
                   pairs->count, pairs->max_pairs,
                   answer->match->is_tanimoto ? "raise min_similarity" : "lower the distance");
        refusal->count = pairs->count;
        return true;
    }
    if (!pair_list_begin_reading(&pairs->list, &answer->run->error))
        return false;
    output_count(answer->run, answer->job, "count", pairs->count);
    return listing_write(answer, &form);
}

const struct match_output pairs_output = {
    .check = check,
    .goal = GOAL_PAIRS,
    .found_bytes = keys_found_bytes,
    .can_span = keys_can_span,
    .answer_size = sizeof(struct pairs_answer),
    .begin = begin,
    .release = release,
    .search_block = search_block,
    .add_found = add_found,
    .add_pair = add_pair,
    .pack = pack,
    .merge = merge,
    .write = write_pairs,
};
